# For the systemd, LXC and Apptainer recipes: any user but root, one folder in, one folder out, and no network.
version: 1
filesystem:
  readonly_inputs: [input/]
  writable_paths: [output/]
network: {mode: deny}
