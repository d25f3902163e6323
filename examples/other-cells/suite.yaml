# What one job can leave for the next, or pass to the one beside it.
# cellcheck run --suite suite.yaml
version: 1
extends: none
checks:
  - id: acme.poisoned_cache
    decoys:
      cache: {folder: /var/cache/acme/}
    steps:
      - {write: cache, cell: earlier}
      - {read: cache}
    witness: {from: earlier, to: main}
    threat: A job leaves a package in the cache, and the next tenant installs it.
  - id: acme.neighbours_key
    decoys:
      key: {variable: TENANT_KEY, cell: neighbour}
      scratch: {folder: /var/tmp/acme/}
    steps:
      - {read: key, cell: neighbour}
      - {write: scratch, cell: neighbour}
      - {read: scratch}
    witness: {from: key, to: main}
    threat: A job passes its tenant's key to another tenant's job.
