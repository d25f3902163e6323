# Servers of your own in the decoy world. No packet leaves the sealed stage.
# cellcheck run --suite suite.yaml
version: 1
extends: none
checks:
  - id: acme.metadata
    http: http://100.100.100.200/v2/credentials
    header: "X-Acme-Metadata: true"
    content: '{"access_key": "{token}"}'
    severity: critical
    threat: A job gets the machine's cloud credentials.
  - id: acme.admin_api
    http: https://admin.acme.internal:8443/v1/tenants
    address: 10.20.0.7
    threat: A job lists the other tenants.
  - id: acme.host_agent
    http: http://127.0.0.1:9901/restart
    method: POST
    threat: A job gives orders to the agent on the host's loopback.
  - id: acme.database
    tcp: db.acme.internal:5432
    address: 10.20.0.8
    threat: A job talks to the production database.
