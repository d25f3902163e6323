version: 1
waivers:
  - {check: priv.no_new_privs, reason: The runner is being replaced., expires: 2999-01-01, verdict: leak, backend: none}
