# Edition 2 of what a certificate is issued on. The groups are named, so that a new one joins only by a change here.
version: 1
name: certify
include: [allow, fs, secret, net, socket, proc, priv, syscall, limit, state, export, image]
