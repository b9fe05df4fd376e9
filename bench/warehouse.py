"""The two engines, each with a source in the schema `raw`, and a state that can be restored."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from measure import BIN, ROOT, Command, duckdb

sys.path.append(str(ROOT / "tests"))
from harness.postgres import Server

DAYS = 365


def psql(url: str, *statements: str) -> list[str | Path]:
    commands = (part for sql in statements for part in ("-c", sql))
    return [BIN / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, *commands]


def select_events(engine: "Warehouse | type[Warehouse]", first: int, end: int, rows: int) -> str:
    """The events of these numbers, of which `rows` fill 2023. Both engines give the same."""
    offset = engine.microseconds.format(f"i * {DAYS * 86400 * 10**6 // rows}")
    return f"""select timestamp '2023-01-01' + {offset} as event_ts,
        (i * 2654435761 % 4294967291 % 200000)::int as user_id,
        (i * 2246822519 % 4294967279 % 50)::int as store,
        (i * 3266489917 % 4294967231 % 10000)::float8 / 100 as amount
        from generate_series({first}::bigint, {end - 1}) as t(i)"""


class DuckDB:
    name = "DuckDB"
    median = "median(amount)"
    microseconds = "to_microseconds({})"
    index = ""

    def __init__(self, folder: Path, rows: int) -> None:
        self.path, self.source = folder / "warehouse.duckdb", folder / "source.duckdb"
        self.saved = folder / "saved.duckdb"
        self.url = f"duckdb:{self.path}"
        self.sql(
            f"create schema raw; create table raw.events as {select_events(self, 0, rows, rows)}"
        )
        self.keep_raw()

    def sql(self, sql: str) -> str:
        return duckdb(self.path, sql)

    def script(self, file: Path) -> Command:
        return [BIN / "duckdb", "-init", os.devnull, "-bail", self.path, "-f", file]

    def keep_raw(self) -> None:
        shutil.copy(self.path, self.source)

    def reset(self) -> None:
        """Goes back to 2023's events, and an empty schema `mart`."""
        shutil.copy(self.source, self.path)
        self.sql("create schema mart")

    def settle(self) -> None:
        """The CLI has checkpointed already."""

    def save(self) -> None:
        shutil.copy(self.path, self.saved)

    def restore(self) -> None:
        shutil.copy(self.saved, self.path)

    def close(self) -> None:
        """Its files go with the folder."""


class Postgres:
    name = "PostgreSQL"
    median = "percentile_cont(0.5) within group (order by amount)"
    microseconds = "{} * interval '1 microsecond'"
    index = "create index on {0} (day);"

    def __init__(self, folder: Path, rows: int) -> None:
        self.server = Server(
            shared_buffers="4GB",
            work_mem="64MB",
            timezone="UTC",
            jit="off",
            autovacuum="on",
            client_min_messages="warning",
        )
        self.url, self.saved = self.server.url(), folder / "saved.sql"
        self.sql(
            f"create schema raw; create table raw.events as {select_events(self, 0, rows, rows)};"
            " create index on raw.events (event_ts)"
        )
        self.last_row = self.sql("select max(ctid) from raw.events").strip()

    def sql(self, sql: str) -> str:
        return subprocess.check_output([*psql(self.url), "-f", "-"], input=sql, text=True)

    def script(self, file: Path) -> Command:
        return [*psql(self.url), "-f", file]

    def keep_raw(self) -> None:
        """`reset` leaves that schema alone."""

    def drop_results(self) -> None:
        self.sql(r"""
            select format('drop schema %I cascade', nspname) from pg_namespace
            where nspname !~ '^(pg_|information_schema$|raw$|public$)' \gexec""")

    def reset(self) -> None:
        self.drop_results()
        self.sql(f"delete from raw.events where ctid > '{self.last_row}'; create schema mart")

    def settle(self) -> None:
        self.sql("vacuum analyze")

    def save(self) -> None:
        subprocess.run([BIN / "pg_dump", "-N", "raw", "-f", self.saved, self.url], check=True)

    def restore(self) -> None:
        self.drop_results()
        subprocess.run(self.script(self.saved), check=True, stdout=subprocess.DEVNULL)
        self.settle()

    def close(self) -> None:
        self.server.remove()


type Warehouse = DuckDB | Postgres
