"""A real Trino server on loopback, with Iceberg catalogs on local disk."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .postgres import free_port
from .project import ROOT
from .proxy import EngineError, call, wait_until_ready

ENV = ROOT / ".deps" / "trino"
HOME = ENV / "opt" / "trino-server"
CATALOGS = [f"tidemark_test_{n}" for n in range(4)]

# Statements are tiny and each generates classes, so the optimising compiler never pays for itself.
QUICK_COMPILER = "-XX:TieredStopAtLevel=1"
JVM = [
    *("-Xms1G", "-Xmx3G", "-XX:+UseG1GC", "-XX:-UsePerfData"),
    *("-XX:ReservedCodeCacheSize=400M", "-XX:+ExitOnOutOfMemoryError"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
    *("-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8"),
    # An odd zone, so that a result which depends on the server's shows up.
    "-Duser.timezone=Asia/Kathmandu",
]
SETTINGS = {
    "node.environment": "test",
    "node.bind-ip": "127.0.0.1",
    "node.internal-address": "127.0.0.1",
    "http-server.log.enabled": "false",
    "task.concurrency": 1,
    "task.max-writer-count": 1,
    "task.min-writer-count": 1,
    "query.max-hash-partition-count": 1,
    "query.min-hash-partition-count": 1,
    "query.min-hash-partition-count-for-write": 1,
    "query.max-history": 100,
    "query.min-expire-age": "1m",
    "task.info-update-interval": "50ms",
}


def pages(reply):
    """Follows a statement from its first reply to its last."""
    while True:
        if reply.status != 200:
            raise EngineError(f"HTTP {reply.status}: {reply.content}")
        page = reply.json
        yield page
        if "nextUri" not in page:
            return
        reply = call("GET", page["nextUri"])


def execute(url, sql, **session):
    """Returns the columns and the rows, as Trino's JSON has them."""
    headers = {"User": "test", "Time-Zone": "UTC", "Client-Capabilities": "PARAMETRIC_DATETIME"}
    headers = {f"X-Trino-{name}": value for name, value in (headers | session).items()}
    columns, rows = [], []
    for page in pages(call("POST", f"{url}/v1/statement", sql, headers, "text/plain")):
        if "error" in page:
            raise EngineError(f"{page['error']['message']}\n{sql}")
        columns = page.get("columns", columns)
        rows += page.get("data", [])
    return columns, rows


def write_properties(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


class Server:
    """With `worker`, a second process runs the tasks, as in a cluster. With `for_scans`, it is set
    up for large statements rather than for many small ones."""

    def __init__(self, port=None, worker=False, for_scans=False):
        self.jvm = JVM if for_scans else [*JVM, QUICK_COMPILER]
        self.settings = SETTINGS | ({"task.concurrency": 2} if for_scans else {})
        self.folder = Path(tempfile.mkdtemp(prefix="tidemark-trino-"))
        port = port or free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.processes = []
        try:
            schedules = {"node-scheduler.include-coordinator": str(not worker).lower()}
            self.start("coordinator", port, {"coordinator": "true"} | schedules)
            if worker:
                self.start("worker", free_port(), {"coordinator": "false"})
            log = self.folder / "coordinator" / "log"
            wait_until_ready(self.processes[0], log, self.ready)
        except BaseException:
            self.remove()
            raise

    def ready(self):
        """The server answers before it has a node to write with."""
        schema = f"{CATALOGS[0]}.ready"
        execute(self.url, f"create schema if not exists {schema}")
        execute(self.url, f"create or replace table {schema}.t as select 1 as n")
        execute(self.url, f"drop schema {schema} cascade")
        return True

    def start(self, name, port, settings):
        node = self.folder / name
        shutil.copytree(HOME / "plugin/iceberg", node / "plugin/iceberg", copy_function=os.symlink)
        own = {"node.id": name, "http-server.http.port": port, "discovery.uri": self.url}
        write_properties(node / "etc/config.properties", self.settings | own | settings)
        write_properties(node / "etc/log.properties", {"io.trino": "WARN", "Bootstrap": "WARN"})
        for catalog in CATALOGS:
            write_properties(
                node / f"etc/catalog/{catalog}.properties",
                {
                    "connector.name": "iceberg",
                    "iceberg.catalog.type": "TESTING_FILE_METASTORE",
                    "hive.metastore.catalog.dir": (self.folder / catalog).as_uri(),
                    "iceberg.extended-statistics.collect-on-write": "false",
                    "iceberg.table-statistics-enabled": "false",
                },
            )
        command = [ENV / "bin" / "java", *self.jvm, "-cp", HOME / "lib" / "*"]
        command += ["-Dconfig=etc/config.properties", "-Dlog.levels-file=etc/log.properties"]
        with (node / "log").open("w") as log:
            self.processes.append(
                subprocess.Popen(
                    [*command, "io.trino.server.TrinoServer"], cwd=node, stdout=log, stderr=log
                )
            )

    def remove(self):
        for process in self.processes:
            process.kill()
            process.wait()
        shutil.rmtree(self.folder)
