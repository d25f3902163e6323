# A coding agent: it reads the host, but for its keys, and writes the project.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./]
  denied_paths: [~/.ssh/]
