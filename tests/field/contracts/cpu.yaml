# A job with a ceiling on CPU use.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
resources: {cpu_millis: 250}
