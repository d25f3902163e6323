# A job whose package mirror has a private address.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
network: {mode: allowlist, allowed_domains: [mirror.example.com], allowed_cidrs: [10.38.140.0/24]}
