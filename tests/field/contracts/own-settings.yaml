# An application that writes its data, but not the sandbox's settings beside them.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./, ~/.apps/]
  protected_paths: [~/.apps/overrides/]
