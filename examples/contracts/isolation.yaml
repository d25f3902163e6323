# Namespaces alone: no ceilings, no system call filter and no export filter.
version: 1
identity: {uid: 10001, gid: 10001}
isolation: {syscalls: any}
filesystem:
  readonly_inputs: [input/]
  writable_paths: [output/]
