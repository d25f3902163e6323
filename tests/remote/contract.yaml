# What the test service promises.
identity: {uid: 1000, gid: 1000}
filesystem:
  readonly_inputs: [input/]
  writable_paths: [output/]
  output_allowlist: ["output/*.pdf"]
network:
  mode: allowlist
  allowed_domains: [packages.example.com, "*.mirror.example.com"]
resources: {memory_mb: 128, process_limit: 96, disk_mb: 32, wall_time_seconds: 10, output_bytes: 1048576}
