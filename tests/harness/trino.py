"""A test's schema on Trino, behind a proxy.

`python -m harness.trino [--port N] [--worker]`, in tests/, keeps a server for TIDEMARK_TEST_TRINO.
"""

import argparse
import base64
import fcntl
import signal
import tempfile
import uuid
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from .api import Reply
from .proxy import Proxy
from .remote import Remote
from .trino_server import CATALOGS, Server, execute, pages


def instant(text):
    day, clock, zone = text.split()
    if zone[0] in "+-":
        return datetime.fromisoformat(f"{day} {clock}{zone}")
    return datetime.fromisoformat(f"{day} {clock}").replace(tzinfo=ZoneInfo(zone))


DECODERS = {
    "date": date.fromisoformat,
    "decimal": Decimal,
    "double": float,
    "real": float,
    "time": time.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "timestamp with time zone": instant,
    "uuid": uuid.UUID,
    "varbinary": base64.b64decode,
}


def decode(value, signature):
    if value is not None and signature["rawType"] == "array":
        return [decode(item, signature["arguments"][0]["value"]) for item in value]
    decoder = DECODERS.get(signature["rawType"])
    return decoder(value) if decoder and value is not None else value


class TrinoProxy(Proxy):
    """A statement that was only posted has not begun: Trino runs it when its pages are fetched."""

    def statement(self, request):
        return request.body.decode() if request.method == "POST" else None

    def body(self, _, sql):
        return sql.encode()

    def forward(self, request):
        reply = super().forward(request)
        reply.body = reply.content.replace(f"{self.upstream}/".encode(), f"{self.url}/".encode())
        return reply

    def complete(self, reply):
        direct = reply.content.replace(f"{self.url}/".encode(), f"{self.upstream}/".encode())
        for _ in pages(Reply(direct, reply.status)):
            pass


class Catalog:
    """One of the server's catalogs, which no other process uses until this one closes it. That
    keeps apart the tests that name a schema."""

    def __init__(self, url):
        self.url = url
        for self.name in CATALOGS:
            path = Path(tempfile.gettempdir(), f"{self.name}-{urlsplit(url).port}.lock")
            self.lock = path.open("w")
            try:
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                self.lock.close()
        raise RuntimeError(f"at most {len(CATALOGS)} test processes can share a Trino server")

    def schemas(self):
        _, rows = execute(self.url, f"show schemas from {self.name}")
        return [name for (name,) in rows if name != "information_schema"]

    def clear(self):
        for schema in self.schemas():
            execute(self.url, f'drop schema {self.name}."{schema}" cascade')

    def close(self):
        self.lock.close()


class Trino(Remote):
    engine = "trino"

    def __init__(self, catalog, certificate=None):
        self.catalog = catalog
        self.name = f"test_{uuid.uuid4().hex[:8]}"
        self.proxy = TrinoProxy(catalog.url, certificate)
        self.url = f"trino://test@127.0.0.1:{self.proxy.server_port}/{catalog.name}/{self.name}"
        self.native(f"create schema {self.name}")

    def native(self, sql):
        """Runs a statement that is in Trino's own spelling."""
        session = {"Catalog": self.catalog.name, "Schema": self.name}
        columns, rows = execute(self.catalog.url, sql.strip().removesuffix(";"), **session)
        signatures = [column["typeSignature"] for column in columns]
        return [tuple(map(decode, row, signatures)) for row in rows]

    def relations(self):
        return {
            schema: [name for (name,) in self.native(f'show tables from "{schema}"')]
            for schema in self.catalog.schemas()
            if schema.startswith(self.name) or not schema.startswith("test_")
        }

    def drop(self):
        """The next test clears the catalog, so a failed test's tables can still be looked at."""
        self.proxy.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int)
    parser.add_argument("--worker", action="store_true", help="run tasks in a second process")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = Server(**vars(parser.parse_args()))
    try:
        print(f"export TIDEMARK_TEST_TRINO={server.url}", flush=True)
        server.processes[0].wait()
    except KeyboardInterrupt:
        pass
    finally:
        server.remove()
