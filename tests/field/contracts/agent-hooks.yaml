# A coding agent that must not plant a git hook in any of its repositories.
identity: caller
isolation: {sockets: any}
filesystem:
  host_reads: allow
  writable_paths: [./, /srv/sibling/]
  protected_paths: [.git/hooks/, vendor/sub/.git/hooks/, /srv/sibling/.git/hooks/]
