# What a certificate is issued on. The groups are named, so that a new group joins only by a change to this file.
version: 1
name: certify
include: [allow, fs, secret, net, socket, proc, priv, syscall, limit, state, export, image]
