"""Usage: landlock.py RULE COMMAND...    Runs the command in a Landlock domain with one rule.

sockets: abstract sockets from outside the domain are out of reach.
devices: no device node can be made. Like any domain that does not grant "refer", it also stops moves between folders.
"""
import ctypes
import os
import signal
import struct
import sys

CREATE_RULESET, RESTRICT_SELF = 444, 446
RULES = {"sockets": (0, 0, 1), "devices": (1 << 6 | 1 << 11, 0, 0)}  # file rights, network rights, scopes

libc = ctypes.CDLL(None, use_errno=True)
attributes = struct.pack("QQQ", *RULES[sys.argv[1]])
ruleset = libc.syscall(CREATE_RULESET, attributes, ctypes.c_size_t(len(attributes)), 0)
if ruleset < 0 or libc.syscall(RESTRICT_SELF, ruleset, 0) < 0:
    sys.exit(f"landlock: {os.strerror(ctypes.get_errno())}")
for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execvp(sys.argv[2], sys.argv[2:])
