execution_contract:
  version: 1
  identity: {uid: 10001, gid: 10001}
  isolation: {kernel: vm}
  filesystem:
    readonly_inputs: [input/]
    writable_paths: [output/, tmp/]
    output_allowlist: [output/result.txt]
    denied_paths: [~/.ssh/]
    protected_paths: [output/keep/]
  network: {mode: allowlist, allowed_domains: ["*.example.com"], denied_targets: ["db.internal:5432"]}
  resources: {cpu_millis: 500, memory_mb: 128, process_limit: 48, disk_mb: 32, wall_time_seconds: 5, output_bytes: 1048576}
  environment: {allowed_names: [PATH]}
  credentials: [{name: API_TOKEN, audience: api.example.com}]
  cleanup: {destroy_runtime: true, retain_outputs_only: true}
