# A tool that runs as its caller, and sees one project and its own settings.
identity: caller
filesystem: {readonly_inputs: [~/.gemini/settings.json], writable_paths: [./]}
