#!/usr/bin/python3 -B
"""A sandbox service with the APIs of E2B and OpenSandbox, for tests/remote/hosts to start.

It has the habits that make real ones hard: a noisy login shell, output only at a command's end, no upload during a
command, and a rate limit. Usage: main.py CERTIFICATE KEY [FAULT...]
"""

import http.client
import itertools
import re
import socketserver
import ssl
import subprocess
import sys
import threading
from typing import Any

import cells
import e2b_api
import filters
import image
import network
import opensandbox_api
import settings
from exchange import Exchange, Refusal

calls = itertools.count(1)


class Front(Exchange):
    def serve(self) -> None:
        self.read_request()
        try:
            self.dispatch()
        except Refusal as refusal:
            self.answer(refusal.status, refusal.body)
        except (OSError, subprocess.SubprocessError) as error:
            self.answer(500, {"code": 500, "message": str(error)})

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def dispatch(self) -> None:
        sandbox = re.match(r"(\d+)-(\w+)\.", self.headers["Host"])
        if not sandbox:
            if next(calls) % 29 == 3:
                raise Refusal(429, 429, "Too many requests")
            return opensandbox_api.control(self) if self.path.startswith("/v1/") else e2b_api.control(self)
        port, cell = int(sandbox[1]), cells.cells.get(sandbox[2])
        if not cell:
            raise Refusal(502, 502, "The sandbox was not found")
        if port == e2b_api.DAEMON_PORT:
            return e2b_api.daemon(self, cell)
        if port in opensandbox_api.DAEMON_PORTS:
            return opensandbox_api.daemon(self, cell)
        if not cell.public:
            raise Refusal(403, 403, "The sandbox asks for its traffic access token")
        inner = http.client.HTTPConnection(network.address_of(cell.number), port, timeout=3)
        try:
            inner.request("GET", self.path)
            return self.answer(200, inner.getresponse().read())
        except (OSError, http.client.HTTPException) as error:
            raise Refusal(502, 502, "The port is not open") from error


class FrontServer(socketserver.ThreadingTCPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no error."""
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


def main(certificate: str, key: str, *faults: str) -> None:
    if unknown := set(faults) - set(settings.KNOWN_FAULTS):
        sys.exit(f"no such fault: {unknown}")
    settings.faults.update(faults)
    image.build()
    network.set_up()
    socketserver.TCPServer.request_queue_size = 256
    front = FrontServer((settings.ADDRESS, 443), Front)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    front.socket = context.wrap_socket(front.socket, server_side=True, do_handshake_on_connect=False)
    for server in (front, socketserver.ThreadingUDPServer((settings.ADDRESS, 53), filters.NameServer),
                   socketserver.ThreadingTCPServer(("", network.PROXY_PORT), filters.WebProxy)):
        threading.Thread(target=server.serve_forever).start()
    print("ready", flush=True)
    cells.end_expired_cells()


if __name__ == "__main__":
    main(*sys.argv[1:])
