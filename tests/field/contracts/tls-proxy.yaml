# A job behind a proxy that ends TLS, and lets it reach a few names.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
network: {mode: allowlist, allowed_domains: [api.example.com, "*.cdn.example.com"]}
