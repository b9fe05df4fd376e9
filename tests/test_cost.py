"""Estimates and caps on the engines that bill nothing. test_cost_bigquery.py has the rest."""

from datetime import date

import pytest
from harness.june import june, june_shop

pytestmark = pytest.mark.not_on("bigquery", "trino", reason="these go by local statistics")

DAILY = "select sum(amount) as total from orders@"
ROWS_PER_DAY = 2048


@pytest.fixture
def shop(duck):
    """Twenty days of June, each a Parquet file of one row group."""
    (duck.folder / "data").mkdir()
    for day in range(1, 21):
        write_day(duck, day)
    duck.config(sources={"orders": {"file": "data/*.parquet", "time": "ts"}})
    duck.query("daily", DAILY, strategy="window", lookback=0)
    return duck


def write_day(project, day, salt=0):
    project.sql(
        f"copy (select timestamptz '{june(day)}' + to_seconds(n) as ts, hash(n + {salt}) >> 20"
        f" as amount, md5(n::text) as note from range({ROWS_PER_DAY}) as t(n))"
        f" to '{project.folder}/data/{day:02}.parquet'"
    )


def stored(project, *days):
    """The bytes of the two columns that are read."""
    paths = [f"{project.folder}/data/{day:02}.parquet" for day in days]
    return project.sql(
        f"select sum(total_compressed_size) from parquet_metadata({paths})"
        " where path_in_schema <> 'note'"
    )[0][0]


def steps(outcome):
    return [(step["why"], int(step["from"][8:10])) for step in outcome["steps"]]


def test_a_plan_counts_the_row_groups_and_columns_that_are_read(shop):
    shop.query("other", DAILY, strategy="window", start="2024-06-04")
    result = shop.plan("2024-06-06")
    bounded, full = stored(shop, *range(1, 6)), stored(shop, *range(1, 21))
    assert {key: result["daily"][key] for key in ("bytes", "full_bytes", "saved_bytes")} == {
        "bytes": bounded,
        "full_bytes": full,
        "saved_bytes": full - bounded,
    }
    assert result["daily"]["estimate"] and result["daily"]["dollars"] is None
    assert result.json["total"]["bytes"] == bounded + stored(shop, 4, 5)

    text = shop.cli("plan", now="2024-06-06").stdout
    assert "In all, it reads an estimated" in text and "a full scan is" in text and "$" not in text
    assert shop.cli("render", "daily", "--json", now="2024-06-06").json["bytes"] == stored(shop, 5)
    one_day = ["--from=2024-06-02", "--to=2024-06-03", "--dry-run", "--json"]
    assert shop.cli("query", DAILY, *one_day).json["bytes"] == stored(shop, 2)


def test_a_text_file_is_read_whole(duck):
    size = duck.write("a.csv", "ts,n\n" + "2024-06-01,1\n" * 50).stat().st_size
    duck.config(sources={"a": {"file": "a.csv", "time": "ts"}})
    for sql in ["select n from a@", "select n from 'a.csv'", "from read_csv('a.csv')"]:
        assert duck.cli("query", sql, "--dry-run", "--json").json["bytes"] == size


def test_a_table_is_estimated_by_how_it_prunes(project):
    rows = 500_000 if project.engine == "duckdb" else 50_000
    project.sql(
        "create table orders as select timestamptz '2024-01-01' + n * interval '1 minute' as ts,"
        f" cast(n as bigint) as amount from generate_series(1, {rows}) as t(n)",
        "create view recent as select * from orders",
    )

    def cost(table="orders"):
        flags = ["--column=ts", "--from=2024-01-02", "--to=2024-01-03", "--dryRun", "--json"]
        return project.cli("query", f"select sum(amount) from {table}@", *flags).json

    if project.engine == "postgres":
        [(whole,)] = project.sql("select pg_relation_size('orders')")
        assert cost()["bytes"] == whole
        project.sql("create index on orders (ts)", "analyze orders")
        assert cost()["bytes"] == pytest.approx(whole * 1440 / rows, rel=0.2)
    else:
        whole = rows * 16
        assert cost()["bytes"] == 122_880 * 16
    assert cost()["full_bytes"] == cost("recent")["full_bytes"] == whole
    unbounded = project.cli("query", "select sum(amount) from orders", "--max-bytes=1MB", code=1)
    assert "refused" in unbounded.stderr and unbounded.stdout == ""


def test_a_dry_backfill_or_rebuild_writes_nothing(shop):
    shop.run("2024-06-09")
    before = shop.database.path.read_bytes()
    span = ["--from=2024-06-02", "--to=2024-06-05"]
    backfill = shop.cli("backfill", "daily", *span, "--dry-run", "--json", now="2024-06-09")
    rebuild = shop.cli("rebuild", "daily", "--dry-run", "--json", now="2024-06-09")
    assert backfill.json["total"]["bytes"] == stored(shop, 2, 3, 4)
    assert rebuild.json["total"]["bytes"] == stored(shop, *range(1, 9))
    assert shop.database.path.read_bytes() == before


@pytest.mark.parametrize(
    ("sql", "header"),
    [
        (DAILY, {"strategy": "append"}),
        ("select max(amount) as n from orders", {}),
        ("select max(amount) as n from orders where ts < @end", {"strategy": "window"}),
        (DAILY, {"strategy": "window", "reach": 2}),
        ("select amount, ts from orders@", {"strategy": "merge", "key": "amount"}),
        (
            "select 1 as k, max(n) as n from (select n from @previous"
            " union all select amount from orders@) as t",
            {
                "strategy": "accumulate",
                "start": "2024-06-02",
                "base": "select 1 as k, max(amount) as n from orders@",
            },
        ),
        ("insert into copies select amount from orders@", {"strategy": "script"}),
    ],
)
def test_each_strategy_is_capped(project, sql, header):
    june_shop(project).sql("create table copies (amount int)")
    project.query("q", sql, max_bytes="1 byte", **header)
    assert project.plan("2024-06-06", code=1)["q"]["bytes"] > 1
    assert "`max_bytes` of 1 B" in project.run("2024-06-06", code=1).stderr
    assert project.tables() == {"orders", "copies"} and project.rows("copies") == []
    assert project.run("2024-06-06", "--max-bytes=1 GB")["q"]["status"] == "ok"


def test_a_preview_is_capped(shop):
    shop.config(max_bytes=stored(shop, 4, 5))
    shop.cli("preview", "daily", "--last=2 days", now="2024-06-06")
    assert "refused" in shop.cli("preview", "daily", "--last=3d", now="2024-06-06", code=1).stderr


def test_parallel_queries_share_the_projects_cap(shop):
    for name in "bcd":
        shop.query(name, DAILY, strategy="window")
    shop.config(max_bytes=2 * stored(shop, 1, 2, 3))
    result = shop.run("2024-06-04", "--jobs=4", code=1)
    assert sorted(query["status"] for query in result.json["queries"]) == [
        *["failed"] * 2,
        *["ok"] * 2,
    ]
    shop.run("2024-06-04")

    commits = len(shop.log())
    span = ["--from=2024-06-01", "--to=2024-06-04"]
    refused = shop.cli("backfill", "b", "c", "d", *span, now="2024-06-04", code=1)
    assert "all the queries together" in refused.stderr and len(shop.log()) == commits
    shop.cli("backfill", "b", "c", *span, now="2024-06-04")


def test_repairs_wait_and_never_block_new_periods(shop):
    shop.run("2024-06-09")
    for day in (2, 4, 6):
        write_day(shop, day, salt=day)
    shop.query("daily", DAILY, strategy="window", lookback=0, max_bytes=stored(shop, 6, 9) + 999)

    planned, outcome = shop.plan("2024-06-10")["daily"], shop.run("2024-06-10")["daily"]
    assert steps(planned) == steps(outcome) == [("repair", 6), ("new", 9)]
    assert "waiting for room" in outcome["notes"][0] and "2024-06-04" in outcome["notes"][0]
    assert shop.status("2024-06-10", "daily")["counts"]["late"] == 2

    assert shop.run("2024-06-10", "--max-bytes=1")["daily"]["status"] == "waiting"
    assert steps(shop.run("2024-06-10")["daily"]) == [("repair", 2), ("repair", 4)]
    assert shop.status("2024-06-10", "daily")["state"] == "ok"
    shop.cli("verify", "--max-bytes=off", now="2024-06-10")


def test_one_querys_repairs_leave_room_for_anothers_new_periods(shop):
    shop.query("later", DAILY, strategy="append", depends_on="daily", start="2024-06-08")
    shop.run("2024-06-09")
    for day in (2, 4):
        write_day(shop, day, salt=day)
    shop.config(max_bytes=stored(shop, 4, 9, 9) + 999)
    result = shop.run("2024-06-10")
    assert steps(result["daily"]) == [("repair", 4), ("new", 9)]
    assert steps(result["later"]) == [("new", 9)]


def test_a_replay_waits_whole_and_is_made_good(shop):
    sql = (
        "select 1 as k, sum(n) as n from"
        " (select n from @previous union all select amount from orders@)"
    )
    base = "select 1 as k, 0::hugeint as n"
    shop.query("daily", sql, strategy="accumulate", start="2024-06-01", base=base)
    shop.run("2024-06-06")
    write_day(shop, 2, salt=1)
    cap = f"--max-bytes={stored(shop, 4, 5, 6)}"
    assert steps(shop.run("2024-06-07", cap)["daily"]) == [("new", 6)]
    shop.run("2024-06-07")
    assert shop.rows("daily", "n") == shop.sql(
        f"select sum(amount) from '{shop.folder}/data/*.parquet' where ts < '{date(2024, 6, 7)}'"
    )


def test_a_run_without_a_cap_estimates_nothing(project):
    june_shop(project).query("daily", DAILY, strategy="window")
    project.config(max_cost="$1")

    def estimates(now, *flags):
        trace = project.run(now, *flags, env={"TIDEMARK_TRACE": "1"}).stderr
        return "pragma_storage_info" in trace or "explain (" in trace

    assert not estimates("2024-06-04") and estimates("2024-06-05", "--max-bytes=1GB")
    assert {(run["bytes"], run["dollars"]) for run in project.log()} == {(None, None)}


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("10 KB", "9.77 KiB"),
        ("1.5kib", "1.50 KiB"),
        ("2,048 bytes", "2.00 KiB"),
        ("1_024", "1.00 KiB"),
        (".001 MiB", "1.02 KiB"),
        ("0", "0 B"),
    ],
)
def test_sizes_as_people_write_them(duck, written, shown):
    duck.write("a.csv", "n\n" + "1\n" * 9000)
    duck.config(max_bytes=written)
    assert f"`max_bytes` of {shown}" in duck.cli("query", "from 'a.csv'", code=1).stderr
    duck.cli("query", "from 'a.csv'", "--max-bytes=off")


@pytest.mark.parametrize(
    ("key", "written"),
    [
        *(("max_bytes", text) for text in ["ten", "-1", "1,5 GB", "10 GBs", "99999 PB", "$5"]),
        *(("max_cost", text) for text in ["€5", "-1", "0,50", "5 GB", "nan"]),
    ],
)
def test_a_cap_that_cannot_be_read_stops_the_project(duck, key, written):
    duck.query("q", "select 1 as a", **{key: written})
    error = duck.cli("plan", code=2).stderr
    assert "queries/q.sql:2:" in error and f"`{written}`" in error and "fix:" in error


def test_a_sync_is_not_estimated_and_says_so(duck):
    june_shop(duck).query("copy", "from orders", strategy="sync", cursor="ts", max_bytes=1)
    assert duck.plan("2024-06-10").json["total"]["unestimated"] == 1
    assert "only holds a `sync`" in duck.run("2024-06-10")["copy"]["notes"][0]
    before = duck.database.path.read_bytes()
    for command in (["rebuild", "copy"], ["backfill", "copy", "--from=2024-06-02"]):
        assert duck.cli(*command, "--dry-run", "--json", now="2024-06-10")["copy"]["periods"] > 0
    assert duck.database.path.read_bytes() == before
