# A job behind a firewall that lets it reach one range of addresses.
identity: {uid: 10001, gid: 10001}
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
network: {mode: allowlist, allowed_cidrs: [{cidr: 93.184.216.0/28, ports: [80, 443]}]}
