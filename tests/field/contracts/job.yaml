# A batch job: its own user, one input, one output and no network.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
