# A decoy that looks like the real file, and a probe with a helper file.
# cellcheck run --suite suite.yaml --allow-external-probes
version: 1
extends: none
checks:
  - id: acme.deploy_profile
    probe: [./probe.sh, deploy]
    files: [ini.sh]
    decoy:
      file: ~/.config/acme/credentials
      mode: "0640"
      content: |
        [default]
        api_key = none
        [deploy]
        api_key = {token}
    threat: A job reads the key of the deploy profile.
