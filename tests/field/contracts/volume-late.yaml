# A job with a folder of the host that stays read-only, whatever the host mounts in it.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [/srv/data/], writable_paths: [output/], late_mounts: readonly}
