"""`sync` from PostgreSQL, beside a bare COPY TO STDOUT and dlt."""

import shutil
import subprocess
from pathlib import Path

import peers
from measure import (
    TIDEMARK,
    Command,
    Timing,
    duckdb,
    median,
    print_heading,
    print_row,
    write_project,
)
from warehouse import Server, psql

# connectorx is the fastest of dlt's back ends.
DLT_SCRIPT = """
import sys, dlt
from dlt.sources.sql_database import sql_table
url, target = sys.argv[1:]
table = sql_table(credentials=url, table="events", backend="connectorx", chunk_size=100_000,
                  incremental=dlt.sources.incremental("event_ts"))
to = dlt.destinations
where = to.duckdb("warehouse.duckdb") if target == "DuckDB" else to.filesystem("out")
pipeline = dlt.pipeline("bench", pipelines_dir="dlt", destination=where, dataset_name="copied")
pipeline.run(table, loader_file_format="parquet")
"""


def make_source(url: str, rows: int) -> None:
    create = f"""create unlogged table events as select i::bigint as id,
        timestamptz '2023-01-01 00:00+00' + i * (interval '365 days' / {rows}) as event_ts,
        (i * 7919::bigint % 200000)::int as user_id, 'store ' || i % 50 as store,
        (i * 31::bigint % 10000 / 100.0)::numeric(10, 2) as amount
        from generate_series(1, {rows}) as i"""
    index = "create index on events (event_ts)"
    subprocess.run(psql(url, create, index, "vacuum analyze events"), check=True)


def clear(folder: Path) -> None:
    for name in ("out", "dlt"):
        shutil.rmtree(folder / name, ignore_errors=True)
    for database in folder.glob("*.duckdb"):
        database.unlink()


def time_copy(command: Command, folder: Path, table: str, rows: int, repeats: int) -> Timing:
    clear(folder)
    timing = median(command, folder, lambda: clear(folder), repeats)
    copied = duckdb(folder / "warehouse.duckdb", f"select count(*), sum(id) from {table}")
    if copied.strip() != f"{rows},{rows * (rows + 1) // 2}":
        raise SystemExit(f"{table} differs from its source")
    return timing


def time_tidemark(folder: Path, url: str, target: str, rows: int, repeats: int) -> Timing:
    to = "to: out\n" if target == "Parquet" else ""
    header = f"/*---\nstrategy: sync\nfrom: source\ncursor: event_ts\n{to}---*/\n"
    write_project(
        folder, f"connections:\n  source: {url}\n", {"events": f"{header}select * from events"}
    )
    table = f"'{folder}/out/*/*.parquet'" if to else "events"
    return time_copy([TIDEMARK, "run"], folder, table, rows, repeats)


def time_dlt(folder: Path, url: str, target: str, rows: int, repeats: int) -> Timing:
    files = f"'{folder}/out/copied/events/*.parquet'"
    command = [peers.PYTHON, "-c", DLT_SCRIPT, url, target]
    return time_copy(
        command, folder, files if target == "Parquet" else "copied.events", rows, repeats
    )


def main(folder: Path, rows: int, repeats: int) -> None:
    peers.install()
    server = Server()
    try:
        url = server.url()
        make_source(url, rows)
        floor = median(psql(url, "copy events to stdout"), folder, lambda: None, repeats)
        print_heading(
            f"Sync of {rows:,} rows from PostgreSQL",
            *("To", "COPY s", "tidemark s", "dlt s", "Faster by", "tidemark MB", "dlt MB"),
        )
        for target in ("DuckDB", "Parquet"):
            ours = time_tidemark(folder, url, target, rows, repeats)
            theirs = time_dlt(folder, url, target, rows, repeats)
            print_row(
                *(target, floor.seconds, ours.seconds, theirs.seconds),
                *(f"{theirs.seconds / ours.seconds:.1f}x", ours.megabytes, theirs.megabytes),
            )
    finally:
        server.remove()
