"""A real PostgreSQL server on loopback, for one test process."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg2

BIN = Path(sys.executable).parent
NOBODY = 65534


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def nobody_can_run(program):
    try:
        return subprocess.run([program, "-V"], user=NOBODY, capture_output=True).returncode == 0
    except PermissionError:
        return False


class Server:
    """`settings` go to postgresql.conf. The default superuser is `postgres`, without a password."""

    def __init__(self, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="tidemark-pg-"))
        self.data = self.folder / "data"
        self.port = free_port()
        self.process = None
        self.prefix, self.identity = [], {}

        # PostgreSQL refuses to run as root. Where `nobody` cannot reach the checkout, a user
        # namespace gives root another name.
        if os.geteuid() == 0 and nobody_can_run(BIN / "postgres"):
            self.identity = {"user": NOBODY, "group": NOBODY}
            os.chown(self.folder, NOBODY, NOBODY)
        elif os.geteuid() == 0:
            self.prefix = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]

        initdb = [BIN / "initdb", "-D", self.data, "-U", "postgres", "-A", "trust", "--no-sync"]
        subprocess.run(
            [*self.prefix, *initdb, "-E", "UTF8", "--locale", "C"],
            check=True,
            capture_output=True,
            cwd=self.folder,
            **self.identity,
        )
        defaults = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",
            # Its commits would add a statement to a run, and so shift a sweep's numbers.
            "autovacuum": "off",
            # An odd zone, so that a result which depends on the server's shows up.
            "timezone": "Asia/Kathmandu",
        }
        with (self.data / "postgresql.conf").open("a") as conf:
            conf.writelines(f"{key} = '{value}'\n" for key, value in (defaults | settings).items())
        self.start()

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*self.prefix, BIN / "postgres", "-D", self.data],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                **self.identity,
            )
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                psycopg2.connect(self.url()).close()
                return
            except psycopg2.OperationalError:
                time.sleep(0.05)
        raise RuntimeError((self.folder / "log").read_text())

    def stop(self, how=signal.SIGINT):
        """SIGINT is a fast shutdown, and SIGQUIT a crash."""
        self.process.send_signal(how)
        self.process.wait()

    def write(self, name, content):
        """Writes a file into the data folder, for the server's eyes only."""
        path, owner = self.data / name, self.data.stat()
        path.write_text(content)
        path.chmod(0o600)
        os.chown(path, owner.st_uid, owner.st_gid)

    def remove(self):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)
