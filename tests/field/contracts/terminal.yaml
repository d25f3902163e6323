# A batch job that runs programs under a pseudo-terminal.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
environment: {pty: required}
