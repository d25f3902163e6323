# The network that setup.sh is meant to give a job.
execution_contract:
  network:
    mode: allowlist
    allowed_domains: [packages.example.com, "*.mirror.example.com"]
