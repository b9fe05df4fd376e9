"""Every command and strategy, on inputs of other shapes and sizes. On DuckDB, once each."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from contender import TODAY, YESTERDAY
from measure import TIDEMARK, duckdb, print_heading, print_row, run, write_project
from warehouse import DAYS, DuckDB, select_events

TOTALS = "select store, sum(amount) as total from events@ group by store"
WHOLE = "select user_id, max(event_ts) as seen from events group by user_id"
RANGE = ["--from", "2023-12-01", "--to", YESTERDAY]

# In order. `verify` fails the benchmark if what the others built is wrong.
COMMANDS = {
    "First run": ["run", "--now", YESTERDAY],
    "plan": ["plan"],
    "Tick": ["run"],
    "Idle": ["run"],
    "backfill": ["backfill", "q0", *RANGE],
    "rebuild": ["rebuild", "q0"],
    "verify": ["verify", "q0"],
    "status": ["status"],
    "log": ["log"],
    "check": ["check"],
    "gaps": ["gaps", "q0"],
    "preview": ["preview", "q0"],
    "render": ["render", "q0"],
    "query": ["query", "select count(*) from events@", "--from", "2023-12-01", "--to", TODAY],
}


@dataclass
class Case:
    name: str
    scale: float = 1  # of the usual number of rows
    shape: str = "from {}"  # makes the source from the usual events
    sql: str = TOTALS
    header: dict[str, object] = field(default_factory=dict)
    queries: int = 1
    files: int = 0
    then: str = ""  # runs after the first run
    skips: tuple[str, ...] = ()  # commands that do not apply


def each_store(count: int) -> Case:
    return Case(
        f"{count} `for_each` values",
        scale=0.05,
        shape=f"select * replace (user_id % {count} as store) from {{}}",
        sql="select sum(amount) as total from events@ where store = @store",
        header={"for_each": {"store": list(range(count))}, "start": "2023-12-01"},
    )


def hourly(years: int) -> Case:
    age = f"epoch_us(date '{TODAY}') - epoch_us(event_ts)"
    stretched = f"date '{TODAY}' - to_microseconds({years} * ({age}))"
    return Case(
        f"{years * 8784:,} hourly periods",
        scale=years / 5,
        shape=f"select * replace ({stretched} as event_ts) from {{}}",
        header={"every": "hour", "start": f"{2024 - years}-01-01"},
    )


def strategy(name: str, sql: str = TOTALS, skips: tuple[str, ...] = (), **header: object) -> Case:
    header = {"strategy": name.split()[0].strip("`"), **header}
    return Case(name, sql=sql, header=header, skips=skips)


TEXTS = ", ".join(f"'text {n} ' || user_id % {n * 97 + 2} as t{n}" for n in range(96))
CARRIED = """select store, sum(total) as total
    from (select store, total * 0.9 as total from @previous
    union all select store, amount from events@) group by store"""
HISTORY = ("backfill", "rebuild", "verify")

CASES = [
    Case("The usual"),
    Case("In New York's days", header={"timezone": "America/New_York"}),
    Case("Unsorted", shape="from {} order by hash(event_ts)"),
    Case("10 times the rows", scale=10),
    Case(
        "100 columns, all read; a tenth of the rows",
        scale=0.1,
        shape=f"select *, {TEXTS} from {{}}",
        sql="select * from events@ where store = 1",
    ),
    Case("1,000 Parquet files", scale=0.1, files=1000),
    Case("10,000 Parquet files", files=10000),
    Case("200 queries", scale=0.05, queries=200, header={"start": "2023-12-01"}),
    Case(
        "200 queries, unsorted",
        scale=0.05,
        shape="from {} order by hash(event_ts)",
        queries=200,
        header={"start": "2023-12-01"},
    ),
    Case("2,000 queries", scale=0.05, queries=2000, header={"start": "2023-12-01"}),
    hourly(1),
    hourly(5),
    Case(
        "A million runs in the ledger",
        then="""insert into _tidemark.runs
        select r.* replace (started_at - to_minutes(i) as started_at)
        from (from _tidemark.runs limit 1) as r, range(1, 1000001) as t(i)""",
    ),
    each_store(50),
    each_store(500),
    strategy("`replace`", WHOLE, ("backfill", "gaps"), start=None),
    strategy("`append`"),
    strategy("`accumulate`", key="store", combine={"total": "sum"}),
    strategy("`accumulate` with `@previous`", CARRIED, key="store"),
    strategy("`snapshot`", WHOLE, HISTORY, start=None),
    strategy("`merge`", WHOLE.replace("events", "events@"), key="user_id", newest="seen"),
    strategy("`history`", WHOLE, (*HISTORY, "gaps"), key="user_id", start=None),
    strategy("`view`", skips=("backfill", "gaps"), start=None),
    strategy(
        "`script`", f"create or replace table latest as {TOTALS}", ("rebuild", "verify", "preview")
    ),
    strategy("`window` to Parquet", to="out"),
]


def add_events(case: Case, folder: Path, first: int, end: int, rows: int) -> None:
    events = case.shape.format(f"({select_events(DuckDB, first, end, rows)})")
    if case.files:
        (folder / "data").mkdir(exist_ok=True)
        size = rows // case.files
        sql = "".join(
            f"copy ({select_events(DuckDB, at, min(at + size, end), rows)})"
            f" to '{folder}/data/{at:012}.parquet';\n"
            for at in range(first, end, size)
        )
    else:
        sql = f"insert into events {events}" if first else f"create table events as {events}"
    duckdb(folder / "warehouse.duckdb", sql)


def write(case: Case, folder: Path) -> None:
    header = {"strategy": "window", "start": "2023-01-01"} | case.header
    lines = "".join(f"{key}: {value}\n" for key, value in header.items() if value is not None)
    file = ", file: data/*.parquet" if case.files else ""
    write_project(
        folder,
        f"sources:\n  events: {{ time: event_ts, timezone: UTC{file} }}\n",
        {f"q{n}": f"/*---\n{lines}---*/\n{case.sql}" for n in range(case.queries)},
    )


def measure(case: Case, folder: Path, rows: int) -> None:
    write(case, folder)
    add_events(case, folder, 0, rows, rows)
    timings = {}
    for name, command in COMMANDS.items():
        if name == "plan":
            add_events(case, folder, rows, rows + rows // DAYS, rows)
            duckdb(folder / "warehouse.duckdb", case.then)
        clock = [] if "--now" in command else ["--now", TODAY]
        if name not in case.skips:
            timings[name] = run([TIDEMARK, *command, *clock], folder)
    print_row(
        case.name,
        *(f"{timings[name].seconds:.2f}" if name in timings else "" for name in COMMANDS),
        f"{max(timing.megabytes for timing in timings.values()):,.0f}",
    )


def main(folder: Path, rows: int, only: str) -> None:
    print_heading(f"Other inputs, in seconds; the usual has {rows:,} rows", "", *COMMANDS, "MB")
    for case in CASES:
        if only in case.name:
            measure(case, folder / "case", int(rows * case.scale))
            shutil.rmtree(folder / "case")
