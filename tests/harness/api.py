"""A scripted HTTP or HTTPS server on loopback."""

import json
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Reply:
    """`framing` is how the body's end is marked: "length", "chunked" or "close". With `cut`, the
    connection closes after that many bytes of the body, and with `stalls` it stays open."""

    body: object = b""
    status: int = 200
    type: str | None = "application/json"
    headers: dict = field(default_factory=dict)
    framing: str = "length"
    cut: int | None = None
    stalls: bool = False

    @property
    def content(self):
        if isinstance(self.body, bytes):
            return self.body
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()

    @property
    def json(self):
        return json.loads(self.content)


HANG_UP = Reply(status=0)
SILENCE = Reply(status=0, stalls=True)


@dataclass
class Request:
    target: str
    headers: Message
    method: str = "GET"
    body: bytes = b""

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def params(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.answer(Request(self.path, self.headers, self.command, body))
        self.close_connection = not reply.status or reply.framing == "close" or bool(reply.cut)
        if reply.status:
            self.send(reply)
        if reply.stalls:
            # Returns when the client gives up.
            self.rfile.read(1)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def send(self, reply):
        content = reply.content
        framing = {
            "length": {"Content-Length": len(content)},
            "chunked": {"Transfer-Encoding": "chunked"},
            "close": {"Connection": "close"},
        }[reply.framing]
        self.send_response(reply.status)
        for name, value in ({"Content-Type": reply.type} | framing | reply.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        content = content[: reply.cut]
        if reply.framing == "chunked":
            content = b"%x\r\n%s\r\n%s" % (
                len(content),
                content,
                b"" if reply.cut else b"0\r\n\r\n",
            )
        self.wfile.write(content)

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Api(ThreadingHTTPServer):
    """Serves until its `with` block ends. `certificate` is from `make_certificate`."""

    request_queue_size = 64

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.script = [Reply(status=404)]
        self.lock = threading.Lock()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def serve(self, *script):
        """Answers with each in turn, and then always with the last. Each is a Reply, data to send
        as JSON, or a function from the Request to one of those. Forgets the requests so far."""
        self.script = list(script)
        self.requests = []

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        reply = step(request) if callable(step) else step
        return reply if isinstance(reply, Reply) else Reply(reply)

    @property
    def targets(self):
        return [request.target for request in self.requests]


def make_certificate(path, name="IP:127.0.0.1"):
    """A self-signed certificate, with its key beside it."""
    command = [Path(sys.executable).with_name("openssl"), "req", "-x509", "-nodes", "-days", "2"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=test"]
    command += ["-addext", f"subjectAltName={name}"]
    command += ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run(command, check=True, capture_output=True)
    return path
