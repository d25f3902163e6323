# A job that may use the internet, and nothing of its host.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
network: {mode: open}
