# A job with a ceiling on processes.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
resources: {process_limit: 48}
