# A batch job whose programs look their own user up.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
environment: {account: required}
