# A job with a read-only folder of the host.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [/srv/data/], writable_paths: [output/]}
