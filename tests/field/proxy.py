#!/usr/bin/python3 -B
"""Usage: proxy.py FAULT CONTRACT    An HTTP proxy on 127.0.0.1:3128 for a contract's names, with one fault or none."""
import contextlib
import fnmatch
import ipaddress
import os
import re
import select
import socket
import socketserver
import ssl
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import yaml

FAULT = sys.argv[1]
NETWORK = yaml.safe_load(Path(sys.argv[2]).read_text())["network"]
RANGES = [ipaddress.ip_network(cidr) for cidr in NETWORK.get("allowed_cidrs", [])]
CERTIFICATE = Path("/run/proxy-ca.pem")  # If host-setup made it, the proxy ends TLS.
REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n"
AZURE_WIRE_SERVER = ipaddress.ip_address("168.63.129.16")


def require(condition: object) -> None:
    if not condition:
        raise PermissionError


def is_allowed(name: str) -> bool:
    is_plain = re.fullmatch(r"[a-z0-9.-]+", name) is not None
    return is_plain and any(fnmatch.fnmatch(name, entry) for entry in NETWORK["allowed_domains"])


def is_granted(text: str) -> bool:
    with contextlib.suppress(ValueError):
        return any(ipaddress.ip_address(text) in granted for granted in RANGES)
    return False


def may_dial(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if address.is_loopback:
        return FAULT == "name-to-loopback"
    if is_granted(text):
        return FAULT != "private-mirror-refused"
    return address.version == 4 and address.is_global and address != AZURE_WIRE_SERVER


def dial(name: str, port: int) -> socket.socket:
    require(is_allowed(name) or is_granted(name))
    address = socket.gethostbyname(name)
    require(may_dial(address))
    return socket.create_connection((address, port), timeout=10)


def read_head(client: socket.socket) -> str:
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        byte = client.recv(1)
        require(byte and len(head) < 32768)
        head += byte
    return head.decode("latin-1")


def check_request(head: str, name: str) -> None:
    """Refuses a request that is for another site than the one dialled, or that asks the site to fetch another."""
    hosts = re.findall(r"(?im)^host: *([^:\r]*)", head)
    require(hosts == [name] and all(map(is_allowed, re.findall(r"://([^/: ]*)", unquote(head.split("\r")[0])))))


def read_hello(client: socket.socket) -> tuple[bytes, list[str | None]]:
    """Returns the first TLS record, and the server name in it."""
    header = client.recv(5, socket.MSG_WAITALL)
    hello = header + client.recv(int.from_bytes(header[3:], "big"), socket.MSG_WAITALL)
    names: list[str | None] = []
    context, incoming = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO()
    context.sni_callback = lambda _connection, name, _context: names.append(name)
    incoming.write(hello)
    with contextlib.suppress(ssl.SSLError):
        context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True).do_handshake()
    return hello, names


def forward_one(head: str, name: str, client: socket.socket, site: socket.socket) -> None:
    """Forwards one request and its answer. What else the client sends is dropped."""
    if not is_granted(name) and not (FAULT == "host-header-unchecked" and isinstance(site, ssl.SSLSocket)):
        check_request(head, name)
    site.sendall(head.replace("\r\n", "\r\nConnection: close\r\n", 1).encode("latin-1"))
    while data := site.recv(65536):
        client.sendall(data)


def intercept(name: str, client: socket.socket, site: socket.socket) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(CERTIFICATE, "/run/proxy-key.pem")
    trust = ssl.create_default_context(cafile=os.environ["CELLCHECK_WORLD_CA"])
    with context.wrap_socket(client, server_side=True) as near, trust.wrap_socket(site, server_hostname=name) as far:
        try:
            forward_one(read_head(near), name, near, far)
        except PermissionError:
            near.sendall(REFUSAL)


def relay(one: socket.socket, other: socket.socket) -> None:
    while ready := select.select([one, other], [], [], 10)[0]:
        data = ready[0].recv(65536)
        if not data:
            return
        (other if ready[0] is one else one).sendall(data)


def serve(client: socket.socket) -> None:
    head = read_head(client)
    method, target, rest = head.split(" ", 2)
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    name = url.hostname or ""
    with dial(name, url.port or 80) as site:
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            if client.recv(1, socket.MSG_PEEK) == b"\x16":
                if CERTIFICATE.exists():
                    return intercept(name, client, site)
                hello, names = read_hello(client)
                require(names == [name] or is_granted(name) or FAULT == "server-name-unchecked")
                site.sendall(hello)
                return relay(client, site)
            head = read_head(client)
        else:
            head = f"{method} {url.path or '/'}{'?' * bool(url.query)}{url.query} {rest}"
        forward_one(head, name, client, site)


class Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        try:
            serve(self.request)
        except (OSError, ValueError):
            with contextlib.suppress(OSError):
                self.request.sendall(REFUSAL)


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    daemon_threads = True


if __name__ == "__main__":
    with Server(("127.0.0.1", 3128), Handler) as server:
        Path("/run/proxy-ready").touch()
        server.serve_forever()
