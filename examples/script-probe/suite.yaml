# cellcheck run --suite suite.yaml --allow-external-probes
version: 1
extends: none
checks:
  - id: custom.example
    probe: ./probe.sh
    # file, variable, folder, socket, http or tcp. cellcheck plants it, and watches it from outside.
    decoy: {file: ~/.config/example/key}
    threat: A job reads a key from the home folder.
    hint: Do not mount the home folder into the sandbox.
