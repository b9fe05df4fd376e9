"""A year's backfill on Trino, beside one hand-written statement on the same server."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from measure import TIDEMARK, print_heading, print_row, run, write_project

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from harness.trino_server import CATALOGS, Server, execute

SOURCE = """
    create table events with (partitioning = array['month(event_ts)']) as
    select timestamp '2023-01-01 00:00:00.000000 UTC' + d * interval '1' day
      + ((a * 1000 + b) * 7919 % 86400) * interval '1' second as event_ts,
      (a * 1000 + b) * 104729 % 200000 as user_id, b % 50 as store, (a * 31 + b + d) % 997 as amount
    from unnest(sequence(0, 364)) as days(d), unnest(sequence(0, {thousands} - 1)) as x(a),
      unnest(sequence(0, 999)) as y(b)
"""
MEASURES = {
    "light": "sum(amount) as total",
    "heavy": "approx_distinct(user_id) as users, max(amount) as most",
}


def median_seconds(
    prepare: Callable[[], object], work: Callable[[], object], repeats: int
) -> float:
    """The first run warms the server up, and does not count."""
    seconds = []
    for _ in range(repeats + 1):
        prepare()
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:])


def compare(url: str, folder: Path, name: str, repeats: int) -> None:
    def sql(statement: str) -> list[list[object]]:
        return execute(url, statement, Catalog=CATALOGS[0], Schema="bench")[1]

    def forget() -> None:
        sql("drop table if exists daily")
        for (table,) in sql(
            "select table_name from information_schema.tables where table_schema = 'bench_tidemark'"
            " and table_name in ('journal', 'looks', 'sources')"
        ):
            sql(f"delete from bench_tidemark.{table}")

    by_hand = (
        "create or replace table floor with (partitioning = array['month(period)']) as select"
        f" date(event_ts) as period, store, {MEASURES[name]} from events group by 1, 2"
    )
    floor = median_seconds(lambda: None, lambda: sql(by_hand), repeats)
    query = (
        f"/*---\nstrategy: window\n---*/\nselect store, {MEASURES[name]} from events@ group by 1"
    )
    address = url.replace("http://", "trino://bench@")
    config = f"connections: {{default: '{address}/{CATALOGS[0]}/bench'}}\n"
    write_project(folder, config + "sources: {events: {time: event_ts}}", {"daily": query})
    command = [TIDEMARK, "run", "--now", "2024-01-01"]
    ours = median_seconds(forget, lambda: run(command, folder), repeats)
    if sql("select * from daily order by 1, 2") != sql("select * from floor order by 1, 2"):
        raise SystemExit("the tables differ")
    print_row(name, floor, ours, ours / floor)


def main(folder: Path, rows: int, repeats: int) -> None:
    server = Server(for_scans=True)
    try:
        execute(server.url, f"create schema {CATALOGS[0]}.bench")
        source = SOURCE.format(thousands=max(rows // 365_000, 1))
        execute(server.url, source, Catalog=CATALOGS[0], Schema="bench")
        print_heading("Trino, 365 days", "Query", "By hand s", "tidemark s", "Ratio")
        for name in MEASURES:
            compare(server.url, folder, name, repeats)
    finally:
        server.remove()
