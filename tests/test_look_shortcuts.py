"""A look skips the rows that provably have not changed, and finds every change all the same."""

import os
import re
import time
from datetime import date

import pytest
from harness.faults import finish, held, statements

NOW = "2024-03-31 06:00"
TOTAL = "select sum(amount) as total from events@"


def scans(project, command="run"):
    """The statements of a run that hash source rows."""
    sent = statements(project, command, now=NOW)
    return [sql for sql in sent if re.search(r"count\(\*\), cast\(sum\(.*hash", sql)]


def assert_right(project, source="events"):
    expected = project.sql(f"select cast(at_ as date), sum(amount) from {source} group by 1")
    built = {day: total for day, total in project.rows("daily", "period, total") if total}
    assert built == {day: total for day, total in expected if day and day < date(2024, 3, 31)}


def watch(project, **source):
    project.config(sources={"events": {"time": "at_", **source}})
    project.query("daily", TOTAL, strategy="window", start="2024-03-01")
    project.run(NOW)


COLUMNS = "id int, at_ timestamp, amount int, other int"
MONTH = """insert into events select i, timestamp '2024-03-01' + i * interval '1 minute', 1, 2
    from generate_series(0, 30 * 1440 - 1) as i"""
PARTITIONED = [
    f"create table events ({COLUMNS}) partition by range (at_)",
    "create table early partition of events for values from ('2024-01-01') to ('2024-03-10')",
    "create table late partition of events default",
]


@pytest.fixture
def table(pg):
    pg.sql(f"create table events ({COLUMNS})", MONTH)
    watch(pg)
    return pg


def test_postgres_hashes_only_the_days_of_changed_pages(table):
    assert scans(table) == []
    table.sql("vacuum freeze events")
    assert scans(table) == []

    table.sql("insert into events values (0, '2024-03-05 12:00', 7)")
    (scan,) = scans(table)
    assert "2024-03-05" in scan
    assert " or " in scan, "the days between the late row and its neighbours are left out"
    assert_right(table)


def test_postgres_finds_every_kind_of_change(table):
    for change in [
        ["update events set amount = 5 where id = 3000"],
        ["update events set at_ = '2024-03-20' where id = 10"],
        ["delete from events where id between 9000 and 9100"],
        # The same place on the same page, and as many rows as before.
        [
            "delete from events where id = 20000",
            "vacuum freeze events",
            "insert into events values (20000, '2024-03-14 21:20', 9)",
            "vacuum freeze events",
        ],
        ["insert into events values (0, null, 1), (0, '2024-03-02', 1)"],
        ["update events set amount = 3 where id = 5000", "vacuum full events"],
        [
            "alter table events rename amount to was",
            "alter table events rename other to amount",
        ],
        ["alter table events drop amount", "alter table events add amount int default 4"],
        ["alter table events alter amount type int using amount + 1"],
        [
            "create table fresh as select id, at_, amount + 1 as amount from events",
            "drop table events",
            "alter table fresh rename to events",
        ],
        [
            "create table child () inherits (events)",
            "insert into child values (0, '2024-03-03', 50)",
        ],
        ["update child set amount = 60"],
    ]:
        before = table.rows("daily")
        table.sql(*change)
        table.run(NOW)
        assert table.rows("daily") != before, change
        assert_right(table)


def test_postgres_finds_a_transaction_that_was_open_during_a_look(table):
    writer = table.database.connect()
    writer.autocommit = False
    writer.cursor().execute("update events set amount = 5 where id = 3000")
    table.sql("update events set amount = 6 where id = 3001")
    table.run(NOW)
    writer.commit()
    writer.close()
    table.run(NOW)
    assert_right(table)


def test_postgres_follows_partitions(pg):
    pg.sql(*PARTITIONED, MONTH)
    watch(pg)
    assert scans(pg) == []
    pg.sql("update early set amount = 5 where id = 3000")
    pg.run(NOW)
    assert_right(pg)

    pg.sql(
        "create table other as select id, at_, amount + 1 as amount, other from early",
        "alter table events detach partition early",
        "alter table events attach partition other for values from (minvalue) to ('2024-03-10')",
    )
    pg.run(NOW)
    assert_right(pg)


def test_postgres_finds_a_renamed_enum_label(pg):
    pg.sql(
        "create type size as enum ('s')",
        "create table events as select timestamp '2024-03-02' as at_, cast('s' as size) as size",
    )
    pg.config(sources={"events": {"time": "at_"}})
    pg.query("daily", "select size::text from events@", strategy="window")
    pg.run(NOW)
    pg.sql("alter type size rename value 's' to 'small'")
    pg.run(NOW)
    assert pg.rows("daily", "size") == [("small",)]


@pytest.mark.parametrize(
    "setup",
    [
        ["alter table events rename to stored", "create view events as select * from stored"],
        ["alter table events enable row level security"],
        ["alter table events add twice int generated always as (amount * 2) virtual"],
    ],
)
def test_postgres_hashes_all_where_row_headers_prove_nothing(table, setup):
    table.sql(*setup)
    table.run(NOW)
    (scan,) = scans(table)
    assert "where (true)" in scan


def test_postgres_confirms_a_build_if_anyone_else_has_committed(table):
    """Otherwise rows that came after the look, and went again, would stay in the table."""
    table.sql("update events set amount = 2 where id = 3000")
    with held(table, "run", now=NOW, match="explain select from") as run:
        table.sql("insert into events values (-1, '2024-03-03', 100)")
        assert finish(run).code == 0
    assert_right(table)
    table.sql("delete from events where id = -1")
    table.run(NOW)
    assert_right(table)


def write_day(project, name, day, amount=1, more=""):
    path = project.folder / "data" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    project.sql(
        f"copy (select timestamp '2024-03-{day:02} 12:00' as at_, {amount} as amount {more})"
        f" to '{path}'"
    )
    # A file that has only just changed is not trusted.
    time.sleep(0.03)
    return path


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_files_find_every_kind_of_change(duck, suffix):
    files = f"'{duck.folder}/data/*.{suffix}'"
    for day in range(1, 6):
        write_day(duck, f"{day}.{suffix}", day)
    watch(duck, file=f"data/*.{suffix}")
    assert scans(duck) == scans(duck, "plan") == []

    def rewrite_keeping_size_and_mtime():
        path = duck.folder / "data" / f"2.{suffix}"
        before, other = path.stat(), write_day(duck, f"x/2.{suffix}", 2, amount=2)
        path.write_bytes(other.read_bytes())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert (path.stat().st_size, path.stat().st_ino) == (before.st_size, before.st_ino)

    for change in [
        lambda: write_day(duck, f"late.{suffix}", 3, amount=5),
        rewrite_keeping_size_and_mtime,
        lambda: write_day(duck, f"late.{suffix}", 4, amount=5),
        lambda: write_day(duck, f"none.{suffix}", 4, more="where false"),
        lambda: write_day(duck, f"none.{suffix}", 5, more="union all select null, 1"),
        lambda: (duck.folder / "data" / f"late.{suffix}").unlink(),
    ]:
        change()
        duck.run(NOW)
        assert_right(duck, files)


def test_parquet_reads_only_the_files_of_changed_days(duck):
    for day in range(1, 6):
        write_day(duck, f"{day}.parquet", day)
    watch(duck, file="data/*.parquet")
    write_day(duck, "late.parquet", 3, amount=5)

    sent = statements(duck, "run", now=NOW)
    reading = [sql for sql in sent if "read_parquet" in sql and not sql.startswith("describe")]
    assert {name for sql in reading for name in re.findall(r"(\w+)\.parquet", sql)} == {"3", "late"}
    assert_right(duck, f"'{duck.folder}/data/*.parquet'")


def test_parquet_files_are_grouped_by_their_whole_schema(duck):
    """Only one file of each schema is shown to DuckDB, so a late difference must not be missed."""
    wide = "".join(f", [{{'a': {n}.5}}] as c{n}" for n in range(20))
    for day, last in enumerate(["x", "y", "x", "y"], 1):
        write_day(duck, f"{day}.parquet", day, more=f"{wide}, {day} as {last}")
    duck.config(sources={"events": {"file": "data/*.parquet", "time": "at_"}})
    duck.query("daily", "select x, y from events@", strategy="window")

    sent = statements(duck, "run", now=NOW)
    (schemas,) = [sql for sql in sent if "parquet_schema" in sql]
    assert re.findall(r"(\w+)\.parquet", schemas) == ["1", "2"]
    assert set(duck.rows("daily", "x, y")) == {(1, None), (None, 2), (3, None), (None, 4)}


def test_a_key_in_folder_names_reads_alike_whichever_files_are_needed(duck):
    write_day(duck, "code=x/1.parquet", 1)
    write_day(duck, "code=1e2/2.parquet", 2)
    duck.config(sources={"events": {"file": "data/*/*.parquet", "time": "at_"}})
    duck.query("daily", "select code from events@", strategy="window")
    duck.run(NOW)
    write_day(duck, "code=0x10/3.parquet", 3)
    duck.run(NOW)
    assert duck.rows("daily", "code") == [("0x10",), ("1e2",), ("x",)]
    assert scans(duck) == []
