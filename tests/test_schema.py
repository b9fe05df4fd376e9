"""Tables whose columns, shape or owner change."""

import re
from decimal import Decimal

import pytest
from harness.june import june, june_shop

AMOUNT = "select amount from orders@"


@pytest.fixture
def shop(project):
    return june_shop(project)


def days(*numbers):
    return [(june(day), day) for day in numbers]


def columns(project, table):
    rows = project.sql(
        "select column_name from information_schema.columns"
        f" where table_name = '{table}' order by ordinal_position"
    )
    return [name for (name,) in rows]


@pytest.mark.core
def test_awkward_names_stay_intact(project):
    project.sql(
        'create table "Sales" ("UserId" int, "end" timestamptz, "Net Amount" int)',
        """insert into "Sales" values (7, '2024-06-01 12:00', 10), (7, '2024-06-02 12:00', 20)""",
    )
    project.config(sources={"Sales": {"time": "end"}})
    header = {"strategy": "window", "period_column": "Group", "lookback": 0}
    sql = 'select "UserId", sum("Net Amount") as "Net Amount"{} from "Sales"@ group by "UserId"'
    project.query("select", sql.format(""), **header)
    project.query("reader", 'select "Net Amount" from "select"@', strategy="append")
    project.run(june(2))

    # BigQuery allows no double quote in a column's name.
    name, quoted = ("a'b", "a'b") if project.engine == "bigquery" else ('a"b', 'a""b')
    project.query("select", sql.format(f', 1 as "order", 2 as "{quoted}"'), **header)
    project.run(june(3))

    names = ["Group", "UserId", "Net Amount", "order", name]
    fold = str.lower if project.engine == "trino" else str
    assert columns(project, "select") == list(map(fold, names))
    assert project.rows('"select"') == [(june(1), 7, 10, None, None), (june(2), 7, 20, 1, 2)]
    assert project.rows("reader") == [(june(1), 10), (june(2), 20)]


@pytest.mark.core
def test_columns_match_by_name_and_a_new_one_is_added(shop):
    shop.query("daily", "select amount as a, -amount as b from orders@", strategy="append")
    shop.run(june(2))

    shop.query("daily", "select 0 as c, -amount as b, amount as a from orders@", strategy="append")
    shop.run(june(3))

    assert shop.rows("daily", "a, b, c") == [(1, -1, None), (2, -2, 0)]


@pytest.mark.core
def test_a_removed_column_stops_the_query_and_the_fix_works(shop):
    shop.query("daily", "select amount, 1 as extra from orders@", strategy="append")
    shop.run(june(2))
    shop.query("daily", AMOUNT, strategy="append")

    error = shop.run(june(3), code=1)["daily"]["error"]
    assert "`extra`" in error["message"]
    assert shop.rows("daily") == [(june(1), 1, 1)]

    shop.native(re.search("`(alter table .*)`, or", error["fix"])[1])
    shop.run(june(3))
    assert shop.rows("daily") == days(1, 2)


# An old value, a new one, and what the table then holds.
LOSSLESS = {
    "wider": ("cast(1 as int)", "cast(5000000000 as bigint)", [1, 5000000000]),
    "narrower": ("cast(5000000000 as bigint)", "cast(1 as int)", [1, 5000000000]),
    "finer": (
        "cast(1.5 as decimal(5, 1))",
        "cast(2.125 as decimal(9, 3))",
        [Decimal("1.5"), Decimal("2.125")],
    ),
}
LOSSY = {
    "to_text": ("1", "cast('x' as text)"),
    "to_float": ("cast(9007199254740993 as bigint)", "cast(0.5 as double precision)"),
    "to_zoned": ("timestamp '2024-01-01 10:00:00'", "timestamptz '2024-01-01 10:00:00Z'"),
    "shifted": ("cast(1234.5 as decimal(5, 1))", "cast(2.125 as decimal(5, 3))"),
}


def test_a_type_may_change_only_where_nothing_is_lost(project):
    for version in (0, 1):
        for name, values in (LOSSLESS | LOSSY).items():
            project.query(name, f"select {values[version]} as v", strategy="append")
        result = project.run(june(2 + version), code=version)

    for name, (_, _, expected) in LOSSLESS.items():
        if (name, project.engine) == ("finer", "trino"):
            # Iceberg keeps a decimal's scale for good.
            assert "tidemark rebuild finer" in result[name]["error"]["fix"]
            expected = expected[:1]
        assert [value for (value,) in project.rows(name, "v")] == expected, name
    for name, (old, _) in LOSSY.items():
        # BigQuery has one NUMERIC for both.
        if (name, project.engine) == ("shifted", "bigquery"):
            continue
        assert "could lose information" in result[name]["error"]["message"], name
        assert f"tidemark rebuild {name}" in result[name]["error"]["fix"]
        assert project.rows(name, "v") == project.sql(f"select {old}")


def test_replace_takes_any_new_columns(project):
    project.query("whole", "select 1 as a, 2 as b")
    project.run(june(2))

    project.query("whole", "select cast('x' as text) as a, 3 as c")
    project.run(june(2))

    assert columns(project, "whole") == ["a", "c"]
    assert project.rows("whole") == [("x", 3)]


@pytest.mark.parametrize(
    ("change", "names", "rebuilt"),
    [
        ({"timezone": "Asia/Tokyo"}, "period, total", days(*range(1, 10))),
        ({"every": "month"}, "period, total", [(june(1), 45)]),
        ({"period_column": "day"}, "day, total", days(*range(1, 10))),
        ({"strategy": "replace", "every": "month"}, "*", [(45,)]),
    ],
    ids=["timezone", "every", "period_column", "strategy"],
)
@pytest.mark.core
def test_a_change_of_shape_stops_the_query_until_a_rebuild(shop, change, names, rebuilt):
    sql = "select sum(amount) as total from orders@ having count(*) > 0"
    shop.query("totals", sql, strategy="append")
    shop.run(june(3))
    shop.query("totals", sql, **{"strategy": "append"} | change)

    error = shop.run("2024-07-01", code=1)["totals"]["error"]
    assert f"`{next(iter(change))}` changed" in error["message"]
    assert "tidemark rebuild totals" in error["fix"]
    assert shop.rows("totals") == days(1, 2)

    shop.cli("rebuild", "totals", now="2024-07-01")
    assert shop.run("2024-07-01")["totals"]["status"] == "idle"
    assert shop.rows("totals", names) == rebuilt


@pytest.mark.core
def test_a_failed_rebuild_keeps_the_old_table(shop):
    shop.query("daily", AMOUNT, strategy="window")
    shop.run(june(4))
    shop.query("daily", "select cast(1 / (3 - amount) as int) as n from orders@", strategy="window")

    shop.cli("rebuild", "daily", now=june(4), code=1)

    assert shop.rows("daily", "period, amount") == days(1, 2, 3)
    assert shop.tables() == {"orders", "daily"}


def test_a_table_of_someone_else_is_never_touched(shop):
    strategies = ["replace", "append", "window", "view"]
    for strategy in strategies:
        shop.sql(f"create table by_{strategy} as select 42 as amount")
        shop.query(f"by_{strategy}", AMOUNT, strategy=strategy)
    names = [f"by_{strategy}" for strategy in strategies]

    for command in (["run"], ["rebuild"], ["backfill", "--from", "2024-06-01"]):
        result = shop.cli(*command, *names, "--json", now=june(3), code=1)
        assert all("adopt: true" in result[name]["error"]["fix"] for name in names)
    assert [shop.rows(name) for name in names] == [[(42,)]] * len(names)


def test_an_adopted_table_keeps_its_rows_before_start_even_through_a_rebuild(shop):
    shop.sql(
        "create table daily (amount int, day date)",
        "insert into daily values (100, '2024-06-01'), (200, '2024-06-02'), (300, '2024-06-03')",
    )
    header = {"strategy": "window", "period_column": "day", "start": "2024-06-03", "adopt": True}
    shop.query("daily", AMOUNT, **header)
    expected = [(june(1), 100), (june(2), 200), *days(3, 4)]

    shop.run(june(5))
    assert shop.rows("daily", "day, amount") == expected

    shop.cli("backfill", "daily", "--from", "2024-06-01", now=june(5))
    shop.cli("rebuild", "daily", now=june(5))
    assert shop.rows("daily", "day, amount") == expected


@pytest.mark.parametrize("damage", ["drop table {}", "delete from {}"], ids=["dropped", "emptied"])
def test_a_table_lost_by_hand_is_built_again(shop, damage):
    for strategy in ("replace", "append", "window"):
        shop.query(f"by_{strategy}", AMOUNT, strategy=strategy)
    shop.run(june(4))
    shop.sql(*(damage.format(name) for name in ("by_replace", "by_append", "by_window")))

    shop.run(june(4))

    assert shop.rows("by_replace") == [(3,)]
    assert shop.rows("by_append") == shop.rows("by_window") == days(1, 2, 3)


def test_a_period_deleted_by_hand_is_restored_alone(shop):
    shop.query("daily", AMOUNT, strategy="append")
    shop.run(june(5))
    shop.sql("delete from daily where amount = 2")

    (step,) = shop.run(june(5))["daily"]["steps"]

    assert (step["why"], step["from"][:10], step["periods"]) == ("restore", "2024-06-02", 1)
    assert shop.rows("daily") == days(1, 2, 3, 4)


@pytest.mark.not_on("bigquery", reason="a new column changes no partition")
def test_a_new_source_column_makes_a_select_star_stale(project):
    project.sql("create table t (day date, a int)", "insert into t values ('2024-03-01', 1)")
    project.config(sources={"t": {"time": "day"}})
    project.query("copied", "select * from t@", strategy="window", period_column="day")
    project.query("whole", "select * from t")
    project.run("2024-03-02")
    project.sql("alter table t add column b int", "update t set b = 2")

    project.run("2024-03-02")
    assert project.rows("whole", "a, b") == [(1, 2)]
    assert project.status("2024-03-02", "copied")["state"] == "stale"
    project.cli("backfill", "--stale", now="2024-03-02")
    assert project.rows("copied", "a, b") == [(1, 2)]


def test_a_chain_of_queries_can_move_to_longer_periods(project):
    days = "select date '2024-01-01' + cast(n as int) as day from generate_series(0, 13) as s(n)"
    project.sql(f"create table t as {days}")
    project.config(sources={"t": {"time": "day"}})

    def define(every):
        project.query("counts", "select count(*) as n from t@", strategy="window", every=every)
        project.query("copied", "select n from counts@", strategy="window", every=every)

    define("day")
    project.run("2024-01-15")
    define("week")
    project.cli("rebuild", "counts", "copied", now="2024-01-15")
    assert project.rows("copied", "n") == [(7,), (7,)]


def test_likely_slips_and_older_sql_are_pointed_out(duck):
    duck.sql("create table t as select date '2024-03-01' as day")
    duck.config(sources={"t": {"time": "day"}})
    duck.query("uncut", "select count(*) as n from t", strategy="window")
    duck.query("newest", "select count(*) as n from t@")
    result = duck.run("2024-03-02")
    assert "write `t@`" in result["uncut"]["notes"][0]
    assert "only the newest period" in result["newest"]["notes"][0]

    duck.query("uncut", "select count(*) as n from t@", strategy="window")
    assert "the SQL changed" in duck.run("2024-03-02")["uncut"]["notes"][0]
