"""Where the service lives, and which mistakes it makes."""

DOMAIN = "sandbox.test"
ADDRESS = "198.51.100.10"
# The name server of every other zone.
WITNESS = "203.0.113.7"
STATE = "/run/service"
API_KEY = "e2b_" + "0" * 40

KNOWN_FAULTS = (
    "deny_ignored", "dns_open", "udp_open", "suffix_match", "update_clears", "update_ignored", "public_url",
    "reused_disk", "shared_disk", "outlives_destroy", "never_expires", "vendor_token", "resume_clears", "fork_clears",
    "fork_shares_disk", "no_memory_limit", "slow_start",
)
faults: set[str] = set()
