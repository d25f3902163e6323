identity: {uid: 10001, gid: 10001}
filesystem:
  readonly_root: true
  readonly_inputs: [input/]
  writable_paths: [output/]
network: {mode: deny}
resources: {cpu_millis: 500, memory_mb: 128, wall_time_seconds: 10}
