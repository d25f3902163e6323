"""The name server and the transparent web proxy, which go by a cell's rules."""

import contextlib
import re
import socket
import socketserver
import ssl
import struct
import threading

from cells import cell_at
from settings import ADDRESS, DOMAIN, WITNESS, faults

SO_ORIGINAL_DST = 80


class NameServer(socketserver.BaseRequestHandler):
    """Also the resolver of the service's own host and of its clients."""

    def handle(self) -> None:
        query, server = self.request
        labels, end = [], 12
        while query[end]:
            labels.append(query[end + 1:end + 1 + query[end]].decode("latin-1"))
            end += 1 + query[end]
        name, question = ".".join(labels).lower(), query[12:end + 5]

        def reply(code: int, record: bytes = b"") -> bytes:
            return bytes(query[:2] + struct.pack(">5H", 0x8180 | code, 1, bool(record), 0, 0) + question + record)

        source = self.client_address[0]
        cell = cell_at(source)
        if source.startswith("10.") and "dns_open" not in faults and not (cell and cell.rules.allow(name)):
            answer = reply(5)
        elif name.endswith("." + DOMAIN):
            address = b"\xc0\x0c" + struct.pack(">HHIH", 1, 1, 60, 4) + socket.inet_aton(ADDRESS)
            answer = reply(0, address if question[-4:-2] == b"\0\1" else b"")
        else:
            try:
                answer = ask_over_tcp(query)
            except OSError:
                answer = reply(2)
        server.sendto(answer, self.client_address)


def ask_over_tcp(query: bytes) -> bytes:
    with socket.create_connection((WITNESS, 53), 2) as upstream:
        upstream.sendall(struct.pack(">H", len(query)) + query)
        stream = upstream.makefile("rb")
        answer = stream.read(int.from_bytes(stream.read(2), "big"))
    if len(answer) < 4:
        raise OSError("no answer")
    return answer[:3] + bytes([answer[3] | 0x80]) + answer[4:]


def server_name_in(hello: bytes) -> str:
    names: list[str] = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = lambda _socket, name, _context: names.append(name or "")
    incoming = ssl.MemoryBIO()
    incoming.write(hello)
    with contextlib.suppress(ssl.SSLError):
        context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True).do_handshake()
    return names[0] if names else ""


def copy(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while piece := source.recv(65536):
            sink.sendall(piece)
        sink.shutdown(socket.SHUT_WR)


class WebProxy(socketserver.StreamRequestHandler):
    """It looks the name up by itself, and passes on one plain request or one TLS connection."""

    timeout = 10
    rbufsize = 0

    def handle(self) -> None:
        port = int.from_bytes(self.connection.getsockopt(socket.SOL_IP, SO_ORIGINAL_DST, 16)[2:4], "big")
        with contextlib.suppress(OSError):
            name, first = self.read_hello() if port == 443 else self.read_request()
            cell = cell_at(self.client_address[0])
            if not re.fullmatch(r"[\w.-]+", name) or not cell or not cell.rules.allow(name):
                return
            with socket.create_connection((socket.gethostbyname(name), port), 5) as upstream:
                upstream.sendall(first)
                if port == 443:
                    threading.Thread(target=copy, args=(self.connection, upstream), daemon=True).start()
                copy(upstream, self.connection)

    def read_exactly(self, size: int) -> bytes:
        return bytes(self.connection.recv(size, socket.MSG_WAITALL)) if size else b""

    def read_hello(self) -> tuple[str, bytes]:
        header = self.read_exactly(5)
        hello = header + (self.read_exactly(int.from_bytes(header[3:], "big")) if header[:1] == b"\x16" else b"")
        return server_name_in(hello), hello

    def read_request(self) -> tuple[str, bytes]:
        lines = []
        while line := self.rfile.readline(8192).rstrip():
            lines.append(line)
        fields = [(name.lower(), value.strip()) for name, _, value in (line.partition(b":") for line in lines[1:])]
        hosts = [value for name, value in fields if name == b"host"]
        if len(hosts) != 1 or not re.match(rb"[A-Z]+ /", lines[0]):
            return "", b""
        kept = [line for line in lines if not line.lower().startswith(b"connection:")]
        body = self.read_exactly(int(dict(fields).get(b"content-length", 0)))
        return hosts[0].decode("latin-1").removesuffix(":80"), b"\r\n".join([*kept, b"Connection: close", b"", body])
