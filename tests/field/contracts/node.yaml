# A Node job with a ceiling on memory.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
resources: {memory_mb: 128, address_space_mb: 10240}
