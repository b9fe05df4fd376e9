"""Backfills, ticks and repairs by tidemark, its peers and hand-written SQL."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import peers
from contender import LATE_DAYS, Contender, Floor, Queries, Tidemark
from measure import Timing, median, print_heading, print_row, run
from warehouse import DAYS, Warehouse, select_events

CONTENDERS = [Floor, Tidemark, peers.Dbt, peers.SqlMesh]

# Each step starts from what the one before left. One without a name is not timed.
type Steps = dict[str, str]


def stories(warehouse: Warehouse) -> list[tuple[Queries, Steps]]:
    light = "sum(amount) as total"
    heavy = f"count(distinct user_id) as users, {warehouse.median} as total"
    idle = "Nothing due, 200 queries"
    return [
        (
            Queries(1, light),
            {
                "backfill": "Backfill, 365 days",
                "tick": "Tick, 1 query",
                "late": "Late rows, light query",
            },
        ),
        (
            Queries(200, light),
            {"tick": "Tick, 200 queries", "idle": idle, "due-only": f"{idle}, `--due-only`"},
        ),
        (Queries(1, heavy), {"tick": "", "late": "Late rows, heavy query"}),
    ]


def add_rows(warehouse: Warehouse, step: str, rows: int) -> None:
    if step == "tick":
        warehouse.sql(
            f"insert into raw.events {select_events(warehouse, rows, rows + rows // DAYS, rows)}"
        )
    if step == "late":
        warehouse.sql(
            f"""insert into raw.events
            select (array{LATE_DAYS}::timestamp[])[i % 5 + 1] + i * interval '1 minute',
              i, i % 50, 1
            from generate_series(0, 999) as t(i)"""
        )


def summarize(warehouse: Warehouse, queries: Queries) -> str:
    """Totals are rounded, since a sum of doubles depends on its order."""
    users = " + users" if "users" in queries.measures else ""
    value = f"(round(total * 200){users})::bigint * (day - date '2022-12-31') * (store + 1)"
    return warehouse.sql(
        "".join(f"select count(*), sum({value}) from mart.{name};" for name in queries.names())
    )


def play(
    contender: Contender, steps: Steps, rows: int, repeats: int
) -> Iterator[tuple[str, Timing, str]]:
    warehouse = contender.warehouse
    if "backfill" not in steps:
        contender.seed()
    for step, name in steps.items():
        add_rows(warehouse, step, rows)
        warehouse.settle()
        if not name:
            run(contender.command(step), contender.folder)
            continue
        writes = step not in ("idle", "due-only")
        if writes and repeats > 1:
            warehouse.save()
        restore = warehouse.restore if writes else lambda: None
        timing = median(contender.command(step), contender.folder, restore, repeats)
        yield name, timing, summarize(warehouse, contender.queries)


def compare(
    warehouse: Warehouse, folder: Path, queries: Queries, steps: Steps, rows: int, repeats: int
) -> None:
    timings: dict[str, list[Timing]] = defaultdict(list)
    expected: dict[str, str] = {}
    folder.mkdir()
    if "backfill" not in steps:
        warehouse.reset()
        warehouse.sql(
            "drop schema mart; drop table if exists raw.seed;"
            f" create table raw.seed as {queries.select('true')} order by 1"
        )
        warehouse.keep_raw()

    for kind in CONTENDERS:
        warehouse.reset()
        contender = kind(folder / kind.name, warehouse, queries)
        for name, timing, result in play(contender, steps, rows, repeats):
            if result != expected.setdefault(name, result):
                raise SystemExit(f"{name}: the result of {kind.name} differs from the floor's")
            timings[name].append(timing)

    for name, (floor, ours, *theirs) in timings.items():
        print_row(
            name,
            *(timing.seconds for timing in (floor, ours, *theirs)),
            f"{min(timing.seconds for timing in theirs) / ours.seconds:.1f}x",
            *(f"{timing.megabytes:.0f}" for timing in (ours, *theirs)),
        )


def main(engine: type[Warehouse], folder: Path, rows: int, repeats: int, only: str) -> None:
    peers.install()
    warehouse = engine(folder, rows)
    try:
        print_heading(
            f"{warehouse.name}, {rows:,} rows",
            "Workload",
            *(f"{kind.name} s" for kind in CONTENDERS),
            "Faster by",
            *(f"{kind.name} MB" for kind in CONTENDERS[1:]),
        )
        for number, (queries, steps) in enumerate(stories(warehouse)):
            if any(only in name for name in steps.values()):
                compare(warehouse, folder / str(number), queries, steps, rows, repeats)
    finally:
        warehouse.close()
