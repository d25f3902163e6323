# A coding agent that must be told when it cannot save a file among the keys.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./]
  denied_paths: [~/.ssh/]
  denied_writes: fail
