# A coding agent whose user goes on to edit what it wrote.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./]
  denied_paths: [~/.ssh/]
  output_owner: known
