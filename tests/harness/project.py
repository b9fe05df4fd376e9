"""A project folder, and the tidemark program run on it."""

import atexit
import json
import os
import socket
import subprocess
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("TIDEMARK", ROOT / "build" / "tidemark"))
SHARED_DATA = ROOT.parent / "shared" / "data"

# Google's credentials must never be found: gcloud's folder is empty, and the metadata server is a
# loopback port that is bound, so that nothing else takes it, but refuses connections.
EMPTY_FOLDER = tempfile.TemporaryDirectory(prefix="tidemark-gcloud-")
CLOSED_PORT = socket.socket()
CLOSED_PORT.bind(("127.0.0.1", 0))
CLOSED_ADDRESS = f"127.0.0.1:{CLOSED_PORT.getsockname()[1]}"
atexit.register(EMPTY_FOLDER.cleanup)
atexit.register(CLOSED_PORT.close)

# The host's zone must never matter, so the tests run in an odd one. A sanitizer's report gets an
# exit code that tidemark never uses.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PG", "GOOGLE_", "GCE_", "CLOUDSDK_", "TRINO_"))
    and not name.lower().endswith("_proxy")
} | {
    "TZ": "Pacific/Chatham",
    "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0:intercept_tls_get_addr=0:"
    f"suppressions={Path(__file__).with_name('asan.supp')}",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "G_DEBUG": "fatal-warnings",
    "CLOUDSDK_CONFIG": EMPTY_FOLDER.name,
    "GCE_METADATA_HOST": CLOSED_ADDRESS,
    "BIGQUERY_EMULATOR_HOST": f"http://{CLOSED_ADDRESS}",
}


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    def __getitem__(self, name):
        """One query's part of the JSON."""
        return next(query for query in self.json["queries"] if query["name"] == name)


def as_yaml(settings):
    """One key to a line. Strings are written bare, so they are read as a user's would be."""
    return "".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value)}\n"
        for key, value in settings.items()
    )


class Project:
    def __init__(self, folder, database):
        self.folder = Path(folder)
        self.database = database
        self.engine = database.engine
        self.sql = database.sql
        self.native = database.native
        self.proxy = database.proxy
        self.settings = {"connections": {"default": database.url}}
        self.config()

    def write(self, path, text):
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text if isinstance(text, bytes) else text.encode())
        return target

    def config(self, **settings):
        """Adds to tidemark.yaml, or replaces some of its keys."""
        self.settings |= settings
        self.write("tidemark.yaml", as_yaml(self.settings))

    def query(self, name, sql, **header):
        """Writes a query's file, respelt for the engine. The header's keys begin on line 2."""
        sql, translate = textwrap.dedent(sql).strip(), self.database.translate
        if not header.keys() & {"from", "connection"}:
            sql = translate(sql)
        if isinstance(header.get("base"), str):
            header["base"] = translate(header["base"])
        if isinstance(checks := header.get("checks"), dict) and isinstance(checks.get("sql"), list):
            header["checks"] = checks | {"sql": [translate(check) for check in checks["sql"]]}
        self.native_query(name, sql, **header)

    def native_query(self, name, sql, **header):
        """Writes a query's file, with the SQL as it is."""
        if "." in name:
            self.database.use_named_schema()
        text = f"/*---\n{as_yaml(header)}---*/\n{textwrap.dedent(sql).strip()}\n"
        self.write(f"queries/{name.replace('.', '/')}.sql", text)

    def start(self, *arguments, now=None, env=None, **options):
        command = [PROGRAM, "-C", self.folder, *arguments, *(["--now", str(now)] if now else [])]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = ENVIRONMENT | self.database.environment | (env or {})
        if self.proxy:
            env = self.proxy.take_faults(env)
        process = subprocess.Popen(command, text=True, env=env, **pipes | options)
        if self.proxy:
            self.proxy.client = process
        return process

    def cli(self, *arguments, now=None, code=0, env=None):
        """Runs tidemark, and asserts its exit code unless `code` is None."""
        with self.start(*arguments, now=now, env=env) as process:
            try:
                stdout, stderr = process.communicate(timeout=300)
            finally:
                process.kill()
        result = Result(process.returncode, stdout, stderr)
        assert result.code != 99, result.text
        assert code is None or result.code == code, f"exit {result.code}\n{result.text}"
        return result

    def run(self, now, *arguments, **options):
        return self.cli("run", "--json", *arguments, now=now, **options)

    def plan(self, now, *arguments, **options):
        return self.cli("plan", "--json", *arguments, now=now, **options)

    def status(self, now, name):
        return self.cli("status", "--json", now=now)[name]

    def log(self, *arguments):
        return self.cli("log", "--json", "--limit", "10000", *arguments).json["runs"]

    def rows(self, table, columns="*"):
        """The rows, sorted, with NULLs last."""
        rows = self.sql(f"select {columns} from {table}")
        return sorted(rows, key=lambda row: [(value is None, value) for value in row])

    def tables(self):
        """The names of the tables and views outside the ledger."""
        rows = self.sql(
            "select table_name from information_schema.tables"
            " where table_schema not in ('_tidemark', 'pg_catalog', 'information_schema')"
        )
        return {name for (name,) in rows}
