"""Where a test's alerts go: a real mailpit, and a webhook server. Both listen on loopback alone."""

import email
import email.policy
import json
import re
import socket
import subprocess
import threading
import time
import urllib.request
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

from harness.postgres import BIN, free_port

USER, PASSWORD = "etl@example.com", "p@ss/w0rd-of-smtp"
LOGIN = f"{quote(USER, safe='')}:{quote(PASSWORD, safe='')}"
WEBHOOK_TOKEN = "T0/B0/hook-t0ken"
without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Alert:
    subject: str
    body: str


def make_certificate(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    options = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        " -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [BIN / "openssl", *options.split(), "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key


class Mailpit:
    """`tls` is "starttls", "smtps" or None. Without TLS, it takes any login or none."""

    def __init__(self, folder, tls=None):
        self.scheme = "smtps" if tls == "smtps" else "smtp"
        self.port, self.api_port = free_port(), free_port()
        while self.api_port == self.port:
            self.api_port = free_port()
        options = [
            f"--smtp=127.0.0.1:{self.port}",
            f"--listen=127.0.0.1:{self.api_port}",
            f"--database={folder / 'mail.db'}",
            r"--smtp-allowed-recipients=@example\.com$",
            "--disable-version-check",
            "--smtp-disable-rdns",
            "--block-remote-css-and-fonts",
        ]
        if tls is None:
            options += ["--smtp-auth-accept-any", "--smtp-auth-allow-insecure"]
        else:
            self.certificate, key = make_certificate(folder)
            (folder / "logins").write_text(f"{USER}:{PASSWORD}\n")
            options += [
                f"--smtp-tls-cert={self.certificate}",
                f"--smtp-tls-key={key}",
                f"--smtp-auth-file={folder / 'logins'}",
                "--smtp-require-tls" if tls == "smtps" else "--smtp-require-starttls",
            ]
        self.log = folder / "log"
        # With no environment, no MP_ variable can turn on a relay or a webhook.
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BIN / "mailpit", *options], stdout=log, stderr=log, env={}
            )
        self.wait_until_ready()

    def wait_until_ready(self):
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                self.request("messages")
                return
            except OSError:
                time.sleep(0.02)
        self.stop()
        raise RuntimeError(self.log.read_text())

    def url(self, login=LOGIN):
        return f"{self.scheme}://{login + '@' if login else ''}127.0.0.1:{self.port}"

    def request(self, path, method="GET"):
        url = f"http://127.0.0.1:{self.api_port}/api/v1/{path}"
        with without_proxy.open(urllib.request.Request(url, method=method), timeout=60) as reply:
            return reply.read()

    def take(self):
        """The mails since the last call, oldest first, as a mail program parses them."""
        listed = reversed(json.loads(self.request("messages"))["messages"])
        raw = [self.request(f"message/{mail['ID']}/raw") for mail in listed]
        self.request("messages", "DELETE")
        return [email.message_from_bytes(mail, policy=email.policy.default) for mail in raw]

    def stop(self):
        self.process.kill()
        self.process.wait()


class Webhook:
    """Takes Slack's shape and no other. It refuses everything while `status` is not 200."""

    def __init__(self):
        self.status = 200
        self.texts = []
        self.before_reply = lambda: None
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                is_right = (
                    self.path == f"/services/{WEBHOOK_TOKEN}"
                    and self.headers["Content-Type"] == "application/json"
                    and list(payload) == ["text"]
                )
                status = webhook.status if is_right else 400
                if status == 200:
                    webhook.texts.append(payload["text"])
                webhook.before_reply()
                self.send_response(status)
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/services/{WEBHOOK_TOKEN}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def take(self):
        """The alerts since the last call. Each is a bold line and then one code block."""
        texts, self.texts = self.texts, []
        alerts = []
        for text in texts:
            title, body, after = text.split("```")
            assert re.fullmatch(r"\*.+\*\n", title) and after == "", text
            alerts.append(Alert(title[1:-2], body[1:]))
        return alerts

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
