# A coding agent with a write-protected folder, in which one file is secret.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./]
  protected_paths: [secrets/]
  denied_paths: [secrets/file]
