# For every commit: all but the checks that wait or exhaust a resource.
version: 1
name: quick
slow_checks: false
