"""`check`: each piece of advice, at its line, and silence where all is well."""

import pytest
from harness.june import june_shop

WINDOW = {"strategy": "window"}  # so the SQL begins on line 4


def advice(project, *arguments, code=0):
    found = project.cli("check", "--json", *arguments, code=code).json["advice"]
    return [(item["rule"], item["file"].removeprefix("queries/"), item["line"]) for item in found]


@pytest.mark.parametrize(
    ("condition", "rule"),
    [
        ("ts >= '2024-01-01'", "fixed-date"),
        ("ts > timestamp '2024-01-01 09:30:00' and ts < '2025-01-01'", "fixed-date"),
        ("ts >= make_date(2024, 1, 1)", "fixed-date"),
        ("ts < '9999-12-31' and ts > '1970-01-01' and 'on 2024-01-01' <> ''", None),
        ("ts > current_date - 1", "clock"),
        ("ts > NOW()", "clock"),
        ("'now()' <> '' -- current_date, '2024-01-01'", None),
        ("ts between @start and @end", "inclusive-end"),
        ("ts between (@start - interval '1 day') and cast(@end as date)", "inclusive-end"),
        ("@end_date >= ts", "inclusive-end"),
        ("ts between @start_date and @end_date - 1", None),
        ("amount between 1 and 5 and @end > ts", None),
        ("ts <= @end and ts > now() -- allow: clock, inclusive-end", None),
        ("ts <= @end and 'allow: inclusive-end' <> ''", "inclusive-end"),
    ],
)
def test_advice_on_sql_needs_no_database(duck, condition, rule):
    duck.config(sources={"orders": {"time": "ts"}})
    duck.query("q", f"select sum(amount) as n\nfrom orders@\nwhere {condition}", **WINDOW)

    assert advice(duck) == ([(rule, "q.sql", 6)] if rule else [])
    assert sorted(path.name for path in duck.folder.iterdir()) == ["queries", "tidemark.yaml"]


@pytest.mark.not_on("bigquery", "trino", reason="a source without partitions draws more advice")
def test_advice_alone_fails_only_when_strict(project):
    june_shop(project)
    project.query("fine", "select sum(amount) as n from orders@", **WINDOW)
    project.query("present", "select now() as seen_at")
    project.query("q", "select 1 as n from orders where ts between @start and @end", **WINDOW)

    text = project.cli("check").stdout

    assert "queries/q.sql:4: inclusive-end" in text and "fix: write `< @end`" in text
    assert advice(project, "--strict", code=1) == [("inclusive-end", "q.sql", 4)]
    assert advice(project, "--strict", "fine", "present") == []
    assert project.tables() == {"orders"}
    assert not project.sql(
        "select 1 from information_schema.schemata where schema_name ~ '_tide.*'"
    )


def test_a_project_that_does_not_fit_its_database_is_an_error(duck):
    june_shop(duck).config(sources={"orders": {"time": "tz"}})
    duck.query("q", "select now() as n from orders@", **WINDOW)

    result = duck.cli("check", "--json", code=2)

    assert "tidemark.yaml:2" in result.stderr and "no column `tz`" in result.stderr
    assert [item["rule"] for item in result.json["advice"]] == ["clock"]


def test_an_unreachable_database_leaves_the_other_advice(duck):
    nobody_listens = f"postgresql:///db?host={duck.folder}"
    duck.config(connections={"default": nobody_listens}, sources={"orders": {"time": "ts"}})
    duck.query("q", "select now() as n from orders@", **WINDOW)

    result = duck.cli("check", "--json").json

    assert [item["rule"] for item in result["advice"]] == ["clock"]
    assert len(result["skipped"]) == 1


def test_a_cron_with_both_kinds_of_day(duck):
    duck.query("either", "select 1 as n", cron="0 5 1-7 * 0")
    duck.query("both", "select 1 as n", cron="first sunday of month 05:00")
    duck.query("weekly", "select 1 as n", cron="0 5 * * 0")

    assert advice(duck) == [("cron-days", "either.sql", 2)]


def test_unwatched_inputs(duck):
    duck.config(sources={"orders": {"time": "ts"}, "rates": {"watch": "off"}, "stores": {}})
    sql = (
        "select 1 as n from orders@, stores, unnest([1]), generate_series(1, 2),\nrates,\nproducts,"
    )
    duck.query("q", sql + "\nread_csv('x.csv')", **WINDOW)
    duck.query("copy", "select * from products", strategy="snapshot")

    assert advice(duck) == [("unwatched", "q.sql", line) for line in (5, 6, 7)]


def test_reads_without_bounds(duck):
    june_shop(duck).config(sources={"orders": {"time": "ts"}, "big": {}, "small": {}})
    duck.sql("create view big as from range(1000000)", "create view small as from range(999999)")
    duck.query("whole", "select @start as t, count(*) as n from orders", **WINDOW)
    duck.query("joined", "select count(*) as n from orders@, small,\nbig", **WINDOW)
    month_to_date = "ts >= date_trunc('month', @start) and ts < @end"
    duck.query("bounded", f"select count(*) as n from orders where {month_to_date}", **WINDOW)
    duck.query("copy", "select * from big", strategy="snapshot")

    assert advice(duck) == [("unbounded", "joined.sql", 5), ("unbounded", "whole.sql", 4)]


def test_a_time_column_and_a_cursor_without_an_index(pg):
    pg.sql(
        "create table orders as select n as id, timestamptz '2024-01-01' + n * interval '1 hour'"
        " as ts from generate_series(1, 5000) as t(n)",
        "analyze orders",
    )
    pg.config(sources={"orders": {"time": "ts"}})
    pg.query("copy", "select * from orders", strategy="sync", cursor="id")
    pg.query("q", "select count(*) as n from orders@", **WINDOW)

    assert advice(pg) == [("unindexed", "copy.sql", 3), ("unindexed", "q.sql", 4)]

    pg.sql("create index on orders (ts)", "create index on orders (id)")
    assert advice(pg) == []


@pytest.mark.parametrize(("step", "rules"), [(1, []), (7919, ["unindexed"])])
def test_a_large_duckdb_table_out_of_time_order(duck, step, rules):
    duck.sql(
        f"create table orders as select to_timestamp(n * {step} % 1000000) as ts"
        " from range(1000000) as t(n)"
    )
    duck.config(sources={"orders": {"time": "ts"}})
    duck.query("q", "select count(*) as n from orders@", **WINDOW)

    assert [rule for rule, _, _ in advice(duck)] == rules


@pytest.mark.not_on("bigquery", "trino", reason="needs a free scan, and a sync into it")
def test_a_cursor_with_heavy_ties(project):
    project.sql(
        "create table src as select n as id, n % 2 as batch from generate_series(1, 2400) t(n)"
    )
    project.query("by_batch", "select * from src", strategy="sync", cursor="batch")
    project.query("by_id", "select * from src", strategy="sync", cursor="id")

    found = project.cli("check", "--json").json["advice"]

    (tie,) = [item for item in found if item["rule"] == "cursor-ties"]
    assert (tie["query"], tie["line"]) == ("by_batch", 3) and "1,200 rows" in tie["message"]


def test_chains_that_only_the_clock_orders(duck):
    duck.config(sources={"filled": {}, "made": {}})
    duck.query("first", "select 1 as n", cron="0 5 * * *")
    duck.query("later", "select * from first", cron="30 5 * * *")
    duck.query("together", "select * from first", cron="every day 05:00")
    script = "insert into filled values (1); create or replace table made as select 1"
    duck.query("load", script, strategy="script")
    duck.query("races", "select * from filled,\nmade", strategy="replace")
    duck.query("waits", "select * from filled, made", depends_on="load")

    assert advice(duck) == [
        ("chain", "later.sql", 2),
        ("chain", "races.sql", 4),
        ("chain", "races.sql", 5),
    ]


def test_sql_that_the_engine_rejects_is_an_error(project):
    june_shop(project).query("bad", "select nope from orders@", strategy="window")
    project.query("early", "select n from not_loaded_yet")

    [error] = project.cli("check", "--json", code=2).json["errors"]

    assert "queries/bad.sql" in error["message"] and "nope" in error["message"]


def test_a_snapshot_of_a_period_that_has_just_begun(duck):
    sql = "select count(*) as n from orders@"
    june_shop(duck).query("early", sql, strategy="snapshot", every="month")
    duck.query("whole", sql, strategy="snapshot", every="month", label="previous")

    found = duck.cli("check", "--json").json["advice"]

    assert [item["query"] for item in found if item["rule"] == "open-period"] == ["early"]
    assert "label: previous" in " ".join(duck.run("2024-06-01")["early"]["notes"])
