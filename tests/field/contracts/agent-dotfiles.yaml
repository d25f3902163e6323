# A coding agent that must not plant what its user later runs.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./]
  protected_paths: [.bashrc, .bash_aliases]
