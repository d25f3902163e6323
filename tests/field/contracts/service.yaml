# A service that reads the system, and no home folder.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./]
  denied_paths: [~/]
