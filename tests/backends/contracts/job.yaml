# A batch job: one input folder, one output file, no network, and every limit but the deadline, which a
# slow machine could miss in the middle of the other checks.
execution_contract:
  identity: {uid: 10001, gid: 10001}
  filesystem:
    readonly_inputs: [input/]
    writable_paths: [output/, tmp/]
    executable_paths: [output/, /tmp/]
    output_allowlist: [output/result.txt]
  network:
    mode: deny
    own_loopback: allow
  resources:
    cpu_millis: 500
    memory_mb: 128
    process_limit: 48
    disk_mb: 32
    output_bytes: 1048576
    open_files: 2048
