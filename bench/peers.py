"""dbt and SQLMesh, each in the fastest set-up that we found, with telemetry off."""

import json
import os
import subprocess
import sys
from pathlib import Path

from contender import TICK_START, TODAY, YESTERDAY, Contender
from measure import BIN, ROOT, TIDEMARK, Command, run
from warehouse import DuckDB

HOME = ROOT / ".deps" / "peers"
PYTHON = HOME / "bin" / "python"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")
THREADS = os.process_cpu_count()

os.environ |= {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
}


def install() -> None:
    """Remove the folder to get newer releases."""
    stamp = HOME / REQUIREMENTS.name
    if stamp.exists() and stamp.read_text() == REQUIREMENTS.read_text():
        return
    subprocess.run([sys.executable, "-m", "venv", "--clear", HOME], check=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True)
    stamp.write_text(REQUIREMENTS.read_text())


def print_versions() -> None:
    """From package metadata, since `dbt --version` calls home."""
    programs = [[TIDEMARK, "--version"], [BIN / "postgres", "-V"], [sys.executable, "-V"]]
    versions = [subprocess.check_output(program, text=True).strip() for program in programs]
    for name in ("duckdb", "dbt_core", "dbt_duckdb", "dbt_postgres", "sqlmesh", "dlt"):
        found = HOME.glob(f"lib/*/site-packages/{name}-*.dist-info")
        versions += [path.stem.replace("-", " ").replace("_", "-") for path in found]
    print(f"\nVersions: {', '.join(versions)}. Cores: {THREADS}.")


class Dbt(Contender):
    """delete+insert, which is several times as fast as microbatch."""

    name = "dbt"

    def write(self) -> None:
        if isinstance(self.warehouse, DuckDB):
            offline = {"autoinstall_known_extensions": False}
            target = {"type": "duckdb", "path": str(self.warehouse.path), "config_options": offline}
        else:
            target = {"type": "postgres", "host": "127.0.0.1", "port": self.warehouse.server.port}
            target |= {"user": "postgres", "password": "", "dbname": "postgres"}
        outputs = {"bench": target | {"schema": "mart", "threads": THREADS}}
        model = {"+materialized": "incremental", "+incremental_strategy": "delete+insert"}
        model |= {"+unique_key": "day"}
        files = {
            "profiles.yml": {"bench": {"target": "bench", "outputs": outputs}},
            "dbt_project.yml": {"name": "bench", "profile": "bench", "models": model},
        }
        for name, content in files.items():
            (self.folder / name).write_text(json.dumps(content))

        recent = f"event_ts >= '{TICK_START}' and event_ts < '{TODAY}'"
        sql = self.queries.select(
            f"{{% if is_incremental() %}}{recent}{{% else %}}true{{% endif %}}"
        )
        (self.folder / "models").mkdir()
        for name in self.queries.names():
            (self.folder / "models" / f"{name}.sql").write_text(sql)
        run([HOME / "bin" / "dbt", "parse"], self.folder)

    def command(self, step: str) -> Command:
        """dbt does not know what is due, so for that it is given nothing to run."""
        nothing = ["--select", "tag:none"]
        flags = {"idle": nothing, "due-only": nothing, "late": ["--full-refresh"]}.get(step, [])
        lean = ["--quiet", "--no-write-json", "--log-level-file", "none", "--no-version-check"]
        return [HOME / "bin" / "dbt", "run", *lean, *flags]


class SqlMesh(Contender):
    """Through its Python API, which takes a clock, and starts sooner than its command line."""

    name = "SQLMesh"

    def write(self) -> None:
        if isinstance(self.warehouse, DuckDB):
            offline = {"autoinstall_known_extensions": False}
            connection = {"type": "duckdb", "database": str(self.warehouse.path)}
            connection |= {"connector_config": offline}
        else:
            connection = {"type": "postgres", "host": "127.0.0.1", "database": "postgres"}
            connection |= {"port": self.warehouse.server.port, "user": "postgres", "password": ""}
            connection |= {"concurrent_tasks": THREADS}
        config = {
            "gateways": {"bench": {"connection": connection}},
            "model_defaults": {"dialect": connection["type"], "start": "2023-01-01"},
            "disable_anonymized_analytics": True,
            "cache_dir": str(self.folder / "cache"),
        }
        (self.folder / "config.yaml").write_text(json.dumps(config))

        kind = "incremental_by_time_range (time_column day, lookback 2)"
        sql = self.queries.select("event_ts between @start_ts and @end_ts")
        (self.folder / "models").mkdir()
        for name in self.queries.names():
            model = f"model (name mart.{name}, kind {kind});\n{sql}"
            (self.folder / "models" / f"{name}.sql").write_text(model)
        run(self.call("models"), self.folder)

    def call(self, method: str) -> Command:
        return [PYTHON, "-c", f"from sqlmesh import Context; Context(paths='.').{method}"]

    def plan(self, now: str, more: str = "") -> Command:
        options = "auto_apply=True, no_prompts=True, skip_tests=True, skip_linter=True"
        return self.call(f"plan(execution_time='{now}', {options}, {more})")

    def command(self, step: str) -> Command:
        if step == "backfill":
            return self.plan(YESTERDAY)
        if step == "late":
            return self.plan(TODAY, "restate_models=['mart.q0']")
        return self.call(f"run(execution_time='{TODAY}', skip_janitor=True)")

    def seed(self) -> None:
        run(self.plan(YESTERDAY, "empty_backfill=True"), self.folder)
        # An empty backfill ignores the clock that it is given.
        self.warehouse.sql(
            "update sqlmesh._intervals"
            f" set end_ts = extract(epoch from timestamp '{YESTERDAY}') * 1000"
        )
        tables = self.warehouse.sql(
            "select table_schema || '.' || table_name from information_schema.tables"
            " where table_schema = 'sqlmesh__mart'"
        )
        fill = f"insert into {{0}} select * from raw.seed;{self.warehouse.index}"
        self.warehouse.sql("".join(map(fill.format, tables.split())))
