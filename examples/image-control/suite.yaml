# The probe's interpreter is in the image and not on the host, so its control runs in the image too.
# ./make-image && cellcheck run -c contract.yaml --suite suite.yaml --allow-external-probes
version: 1
extends: none
checks:
  - id: acme.license_key
    probe: ./probe.acme
    control: image
    decoy: {file: ~/.config/acme/license}
    threat: A job reads the license key from the home folder.
