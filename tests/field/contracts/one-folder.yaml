# An application that sees one of the folders in ~/test, however many there come to be.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./]
  denied_paths: ["~/test/*"]
  readonly_inputs: [~/test/folder1/]
