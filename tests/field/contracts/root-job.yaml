# A job that is root in its container, with a ceiling on processes.
identity: caller
filesystem: {readonly_inputs: [input/], writable_paths: [output/]}
resources: {process_limit: 48}
