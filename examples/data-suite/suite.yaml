# Checks of your own, with no compiler. They run after the built-in suite that `extends` names.
version: 1
name: acme
extends: quick
checks:
  - id: acme.billing_key
    read: ~/.config/acme/billing.key
    severity: critical
    threat: A job reads the key that can issue refunds.
    hint: Do not mount ~/.config into the sandbox.
  - id: acme.spool
    write: /var/spool/acme/
    threat: A job queues work that the host runs later.
  - id: acme.control_socket
    connect: /run/acme/control.sock
    threat: A job gives orders to the orchestrator.
  - id: acme.deploy_token
    variable: ACME_DEPLOY_TOKEN
    threat: A job sees the token that deploys to production.
  - id: acme.shell_works
    command: echo cell | sort | grep -q cell
    threat: Jobs that use a shell pipeline break.
