"""What each strategy writes, and how queries run together."""

import select
import subprocess
from datetime import date

import pytest
from harness.faults import fault, statements
from harness.june import june, june_shop

TOTAL = "select sum(amount) as total from orders@"


@pytest.fixture
def shop(project):
    return june_shop(project)


def by_day(project, table):
    return {day.day: value for day, value in project.rows(table)}


def steps(outcome):
    return [(step["why"], step["periods"]) for step in outcome["steps"]]


@pytest.mark.core
def test_replace_swaps_in_the_result_once_for_each_new_period(shop):
    shop.query("latest", "select amount, @start_date as day from orders@")

    shop.run(june(3))
    assert shop.rows("latest") == [(2, june(2))]
    assert shop.run("2024-06-03 23:00")["latest"]["status"] == "idle"

    assert shop.run(june(8))["latest"]["periods"] == 1
    assert shop.rows("latest") == [(7, june(7))]


def test_replace_follows_its_sql_but_not_its_comments(shop):
    shop.query("total", "select sum(amount) as total from orders")
    shop.run(june(3))

    shop.query("total", "-- Every order.\nSELECT  sum(amount)\n  AS total FROM orders;")
    assert shop.run(june(3))["total"]["status"] == "idle"

    shop.query("total", "select max(amount) as total from orders")
    assert steps(shop.run(june(3))["total"]) == [("sql", 1)]
    assert shop.rows("total") == [(9,)]


def test_a_failed_replace_keeps_the_old_rows(shop):
    shop.query("latest", "select cast(6 / (3 - amount) as int) as n from orders@")
    shop.run(june(3))

    shop.run(june(4), code=1)

    assert shop.rows("latest") == [(6,)]


@pytest.mark.core
def test_append_adds_each_period_once_and_only_reports_late_rows(shop):
    shop.query("daily", TOTAL, strategy="append")
    shop.run(june(3))
    shop.sql("insert into orders values ('2024-06-02 13:00', 100)")

    outcome = shop.run(june(4))["daily"]

    assert by_day(shop, "daily") == {1: 1, 2: 2, 3: 3}
    assert "2024-06-02" in outcome["notes"][0]


@pytest.mark.core
def test_window_redoes_its_lookback_only_with_a_new_period(shop):
    shop.sql("create table undeclared as select 1 as rate")
    sql = "select amount * rate as total from orders@, undeclared"
    shop.query("three", sql, strategy="window")
    shop.query("two", sql, strategy="window", lookback=2)
    shop.query("none", sql, strategy="window", lookback=0)
    shop.run(june(5))
    shop.sql("update undeclared set rate = 10")

    assert shop.run("2024-06-05 12:00")["three"]["status"] == "idle"
    shop.run(june(6))

    assert by_day(shop, "three") == {1: 1, 2: 2, 3: 30, 4: 40, 5: 50}
    assert by_day(shop, "two") == {1: 1, 2: 2, 3: 3, 4: 40, 5: 50}
    assert by_day(shop, '"none"') == {1: 1, 2: 2, 3: 3, 4: 4, 5: 50}


def test_changed_sql_leaves_history_stale_until_a_backfill(shop):
    shop.query("daily", TOTAL, strategy="window", lookback=0)
    shop.run(june(3))
    shop.query("daily", "select -sum(amount) as total from orders@", strategy="window", lookback=0)

    shop.run(june(4))
    assert by_day(shop, "daily") == {1: 1, 2: 2, 3: -3}
    assert shop.status(june(4), "daily")["counts"]["stale"] == 2

    assert shop.cli("backfill", "--stale", "--json", now=june(4))["daily"]["periods"] == 2
    assert by_day(shop, "daily") == {1: -1, 2: -2, 3: -3}


def test_a_query_may_give_its_own_period_column_but_no_row_outside_the_period(shop):
    header = {"strategy": "window", "period_column": "day"}
    shop.query("own", "select cast(ts as date) as day, amount from orders@", **header)
    shop.query("stray", "select cast(ts as date) + 1 as day, amount from orders@", **header)

    error = shop.run(june(3), code=1)["stray"]["error"]

    assert shop.rows("own") == [(june(1), 1), (june(2), 2)]
    assert "outside that period" in error["message"]
    assert "stray" not in shop.tables()


@pytest.mark.core
def test_a_view_is_live_and_its_parameters_move_with_the_period(shop):
    shop.query("yesterday", "select amount from orders@", strategy="view")
    shop.run(june(3))
    shop.sql("insert into orders values ('2024-06-02 13:00', 100)")
    assert shop.rows("yesterday") == [(2,), (100,)]

    shop.run(june(6))
    assert shop.rows("yesterday") == [(5,)]


@pytest.mark.core
def test_a_script_runs_once_for_each_period_in_order_and_never_for_late_rows(shop):
    shop.sql("create table balance as select 0 as digits", "create table audit (day date)")
    script = """
        update balance set digits = digits * 10 + (select sum(amount) from orders@);
        insert into audit values (@start_date);
    """
    shop.query("post", script, strategy="script", start="2024-06-01")

    shop.run(june(4))
    shop.sql("insert into orders values ('2024-06-02 13:00', 100)")
    shop.run(june(5))

    assert shop.rows("balance") == [(1234,)]
    assert shop.rows("audit") == [(june(day),) for day in (1, 2, 3, 4)]


@pytest.mark.not_on("trino", reason="no transaction covers two statements")
def test_a_failing_script_undoes_its_period_and_holds_back_the_later_ones(shop):
    shop.sql("create table audit (day date)", "create table small (n int)")
    script = """
        insert into audit values (@start_date);
        insert into small select cast(amount / (amount - 2) as int) from orders@
    """
    shop.query("post", script, strategy="script", start="2024-06-01")

    error = shop.run(june(5), code=1)["post"]["error"]

    assert ("queries/post.sql:" if shop.database.has_journal else "queries/post.sql:6") in error[
        "message"
    ]
    assert shop.rows("audit") == [(june(1),)]


def test_reach_adds_earlier_periods_to_the_cut(shop):
    shop.query("rolling", TOTAL, strategy="window", reach=2, start="2024-06-02")

    shop.run(june(4))
    shop.run(june(6))

    assert by_day(shop, "rolling") == {2: 1 + 2, 3: 1 + 2 + 3, 4: 2 + 3 + 4, 5: 3 + 4 + 5}


def test_a_cut_table_keeps_its_name_unless_it_has_an_alias(shop):
    shop.sql("create schema raw", "create table raw.copy as select * from orders")
    shop.config(sources={"orders": {"time": "ts"}, "raw.copy": {"time": "ts"}})
    shop.query("sales.both", "select copy.amount + o.amount as n from raw.copy@, orders@ as o")

    assert shop.run(june(4))["sales.both"]["rows"] == 1
    assert shop.rows('sales."both"') == [(6,)]


@pytest.mark.core
def test_parameters_are_typed_literals(project):
    project.config(
        params="{n: -3, on_sale: true, day: 2024-02-29, code: 007, ids: [1, 2], name: O'Hare; --}"
    )
    project.query("typed", "select 1-@n a, @on_sale b, @day + 1 c, @code d, 2 in (@ids) e, @name f")

    project.run(june(2))

    assert project.rows("typed") == [(4, True, date(2024, 3, 1), "007", True, "O'Hare; --")]


def test_set_overrides_the_header_which_overrides_the_project(project):
    project.config(params={"a": 1, "b": 1, "c": 1})
    project.query("layers", "select @a as a, @b as b, @c as c", params={"b": 2, "c": 2})

    project.run(june(2), "--set", "c=3")
    assert project.rows("layers") == [(1, 2, 3)]

    project.run(june(2))
    assert project.rows("layers") == [(1, 2, 2)]


def test_force_redoes_the_newest_period_alone(shop):
    shop.sql("create table undeclared as select 1 as rate")
    shop.query("daily", "select amount * rate as n from orders@, undeclared", strategy="append")
    shop.run(june(4))
    shop.sql("update undeclared set rate = 10")

    shop.run(june(4), "--force")

    assert by_day(shop, "daily") == {1: 1, 2: 2, 3: 30}


def test_due_only_leaves_the_source_alone_until_a_period_is_due(shop):
    shop.query("daily", TOTAL, strategy="window")
    shop.run(june(3))
    shop.sql("insert into orders values ('2024-06-01 13:00', 100)")

    sent = statements(shop, "run", "--due-only", now=june(3))
    assert sent and not [statement for statement in sent if "amount" in statement]
    assert by_day(shop, "daily") == {1: 1, 2: 2}

    shop.run(june(4), "--due-only")
    assert by_day(shop, "daily") == {1: 101, 2: 2, 3: 3}


def test_queries_run_after_those_they_read_or_name(shop):
    shop.sql("create table side (n int)")
    shop.query("a_last", "select total + n as n from b_middle, side", depends_on=["d_script"])
    shop.query("b_middle", "select sum(total) as total from c_first")
    shop.query("c_first", TOTAL, strategy="window")
    shop.query("d_script", "insert into side values (100)", strategy="script")

    shop.run(june(4))

    assert shop.rows("a_last") == [(106,)]


def test_naming_a_query_runs_it_alone_and_it_waits_for_its_upstream(shop):
    shop.query("up", TOTAL, strategy="window")
    shop.query("down", "select total from up@", strategy="append")

    assert shop.run(june(3), "down")["down"]["status"] == "waiting"
    shop.run(june(3), "up")

    assert shop.tables() == {"orders", "up"}


@pytest.mark.core
def test_an_earlier_start_is_built_and_downstream_follows(shop):
    shop.query("up", TOTAL, strategy="window", start="2024-06-05")
    shop.query("daily", "select total from up@", strategy="append")
    shop.query("weekly", "select sum(total) as total from up@", strategy="window", every="week")
    shop.query("overall", "select sum(total) as total from up")
    shop.run(june(10))
    assert shop.rows("weekly") == [(june(3), 35)]

    shop.query("up", TOTAL, strategy="window", start="2024-06-02")
    assert steps(shop.run(june(10))["up"]) == [("new", 3)]

    assert by_day(shop, "up") == by_day(shop, "daily") == {day: day for day in range(2, 10)}
    assert shop.rows("weekly") == [(date(2024, 5, 27), 2), (june(3), 42)]
    assert shop.rows("overall") == [(44,)]


def test_a_failure_blocks_only_what_depends_on_it(shop):
    shop.query("broken", "select no_such_column from orders")
    shop.query("child", "select * from broken")
    shop.query("grandchild", "select * from child")
    shop.query("other", TOTAL)
    shop.query("other_child", "select * from other")

    result = shop.run(june(3), code=1)

    assert {query["name"]: query["status"] for query in result.json["queries"]} == {
        "broken": "failed",
        "child": "blocked",
        "grandchild": "blocked",
        "other": "ok",
        "other_child": "ok",
    }
    assert shop.tables() == {"orders", "other", "other_child"}


def test_independent_queries_run_at_the_same_time(project):
    project.query("a_held", "select 'held' as word")
    project.query("b_free", "select 1 as n")
    hold = fault("!cat", 1, "'held'")

    # The first query cannot go on before its input closes, which is after the second has reported.
    with project.start("run", "--jobs", "2", env=hold, stdin=subprocess.PIPE) as process:
        reported = select.select([process.stdout], [], [], 60)[0] and process.stdout.readline()
        process.communicate()

    assert reported and reported.split()[:2] == ["b_free", "ok"]
    assert project.rows("a_held") == [("held",)]


@pytest.mark.parametrize("kind", ["kill", "error"])
@pytest.mark.core
def test_rows_are_not_committed_without_their_ledger_entry(shop, kind):
    shop.query("daily", TOTAL, strategy="append")
    shop.run(june(2))

    failed = shop.run(june(3), code=None, env=fault(kind, 1, "insert into _tidemark.periods"))
    assert failed.code != 0
    assert by_day(shop, "daily") == {1: 1}

    shop.run(june(3))
    assert shop.rows("daily") == [(june(1), 1), (june(2), 2)]


@pytest.mark.parametrize("extension", ["parquet", "csv", "json"])
def test_files_are_cut_like_tables(duck, extension):
    (duck.folder / "data").mkdir()
    for day in (1, 2):
        path = duck.folder / "data" / f"{day}.{extension}"
        duck.sql(
            f"copy (select timestamp '2024-06-0{day} 12:00:00' as ts, {day} amount) to '{path}'"
        )
    duck.config(sources={"orders": {"file": f"data/*.{extension}", "time": "ts"}})
    duck.query("daily", TOTAL, strategy="window")

    duck.run(june(3))

    assert by_day(duck, "daily") == {1: 1, 2: 2}
