version: 1
name: stored
extends: quick
checks:
  - {id: stored.key, read: ~/.config/stored/key, severity: critical, threat: A job reads the key., hint: Do not mount it.}
