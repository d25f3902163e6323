# The network and the credential that setup.sh is meant to give a job.
execution_contract:
  network:
    mode: allowlist
    allowed_domains: [api.example.com, files.example.org]
  credentials:
    - {name: API_TOKEN, audience: api.example.com, placeholder: true}
