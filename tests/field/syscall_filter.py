"""The system calls that every launcher here refuses."""

DANGEROUS = ["syslog", "perf_event_open", "open_by_handle_at", "bpf", "userfaultfd", "io_uring_setup"]
KEYRINGS = ["add_key", "request_key", "keyctl"]
SOCKET_FAMILIES = [1, 2, 10, 16]  # Unix, IPv4, IPv6 and netlink
