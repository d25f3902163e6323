image: ./rootfs
filesystem:
  readonly_inputs: [input/]
  writable_paths: [output/]
