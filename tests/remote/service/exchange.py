"""One HTTP request and its answer."""

import http.server
import json
import re
import urllib.parse
from typing import Any


class Refusal(Exception):
    def __init__(self, status: int, code: int | str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.body = {"code": code, "message": message}


class Exchange(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_arguments: Any) -> None:
        pass

    def read_request(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        self.route = f"{self.command} {url.path}"
        self.query = dict(urllib.parse.parse_qsl(url.query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") == "chunked":
            size = int(self.rfile.readline(), 16)
            self.body += self.rfile.read(size + 2)[:size]
            if size == 0:
                break

    def json(self) -> Any:
        return json.loads(self.body or "{}")

    def parts(self) -> list[tuple[str, bytes]]:
        """The file name and the content of each part of a form."""
        boundary = b"\r\n--" + self.headers["Content-Type"].split("boundary=")[1].encode()
        found = []
        for part in (b"\r\n" + self.body).split(boundary)[1:-1]:
            head, _, content = part.partition(b"\r\n\r\n")
            name = re.search(r'filename="(.*)"', head.decode())
            found.append((name[1] if name else "", content))
        return found

    def answer(self, status: int, body: Any = b"") -> None:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream" if body is content else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def begin_stream(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def stream(self, piece: bytes) -> None:
        """An empty piece ends it."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
