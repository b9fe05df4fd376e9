"""`accumulate`: running totals, by `combine` and by @previous."""

import re

import pytest
from harness.faults import statements

NOW = "2024-03-20 06:00"
SPEND = "select customer, sum(amount) as spend from orders@ group by customer"
CARRIED = """
    select customer, sum(spend) as spend
    from (select customer, cast(spend as bigint) as spend from @previous
          union all select customer, amount from orders@) as parts
    group by customer"""


def add(*orders):
    rows = [f"('2024-{when}', {repr(who) if who else 'null'}, {n})" for when, who, n in orders]
    return f"insert into orders values {', '.join(rows)}"


@pytest.fixture
def shop(project):
    project.sql(
        "create table orders (at_ timestamp, customer text, amount int)",
        add(("03-01 09:00", "a", 10), ("03-02 09:00", "a", 20), ("03-02 10:00", "b", 7)),
        add(("03-03 09:00", "a", 15)),
    )
    project.config(sources={"orders": {"time": "at_"}})
    return project


@pytest.fixture(params=["combine", "previous"])
def define(request, shop):
    """Writes each customer's total spend, in one form and then in the other."""

    def write(**header):
        header = {"strategy": "accumulate", "key": "customer"} | header
        if request.param == "combine":
            shop.query("totals", SPEND, combine={"spend": "sum"}, **header)
        else:
            shop.query("totals", CARRIED, **header)

    return write


def totals(project):
    rows = project.rows("totals", "customer, spend")
    assert len(dict(rows)) == len(rows)
    return dict(rows)


def test_each_period_is_added_once_with_null_as_a_key_like_any_other(shop, define):
    define()
    shop.sql(add(("03-01 11:00", None, 1), ("03-03 11:00", None, 2)))
    shop.run("2024-03-02")
    assert totals(shop) == {"a": 10, None: 1}
    shop.run("2024-03-04")
    shop.run("2024-03-04", "--force")
    assert totals(shop) == {"a": 45, "b": 7, None: 3}

    shop.cli("backfill", "totals", "--from", "2024-03-02", "--to", "2024-03-03", now="2024-03-04")
    assert totals(shop) == {"a": 45, "b": 7, None: 3}


@pytest.mark.core
def test_late_changes_correct_the_totals_and_remove_a_key_with_no_rows_left(shop, define):
    define()
    shop.run(NOW)
    shop.sql(
        add(("03-01 23:00", "c", 5)),
        "update orders set customer = 'a' where customer = 'b'",
        "delete from orders where amount = 15",
    )
    shop.run(NOW)
    assert totals(shop) == {"a": 37, "c": 5}


def test_base_gives_the_totals_before_start_and_is_repaired_too(shop, define):
    define(start="2024-03-03", base=SPEND)
    shop.run("2024-03-03")
    assert totals(shop) == {"a": 30, "b": 7}
    shop.sql(add(("03-02 23:59:59", "b", 1), ("03-03 00:00", "b", 2)))
    shop.run("2024-03-05")
    assert totals(shop) == {"a": 45, "b": 10}


def test_a_partial_period_is_replaced_and_not_added_again(shop, define):
    define(partial=True)
    shop.run("2024-03-03 10:00")
    assert totals(shop) == {"a": 45, "b": 7}
    shop.sql(add(("03-03 11:00", "b", 1)))
    shop.run("2024-03-03 12:00")
    shop.sql(add(("03-03 23:00", "b", 2), ("03-04 00:30", "c", 4)))
    shop.run("2024-03-04 01:00")
    assert totals(shop) == {"a": 45, "b": 10, "c": 4}


def test_totals_outlive_their_source_and_later_days_are_still_repaired(shop, define):
    define()
    shop.run("2024-03-05")
    shop.sql("delete from orders where at_ < '2024-03-02 09:30'", add(("03-03 10:00", "b", 1)))
    shop.sql(add(("03-05 10:00", "a", 100)))
    shop.run("2024-03-06")
    assert totals(shop) == {"a": 145, "b": 8}
    shop.cli("rebuild", "totals", now="2024-03-06", code=1)
    assert totals(shop) == {"a": 145, "b": 8}


def test_a_late_row_in_an_expired_day_is_reported_and_the_totals_are_kept(shop, define):
    define()
    shop.run("2024-03-05")
    shop.sql("delete from orders where at_ < '2024-03-02 09:30'")
    shop.run("2024-03-05")
    shop.sql(add(("03-02 23:00", "b", 1)))
    assert "expired" in " ".join(shop.run("2024-03-05")["totals"]["notes"])
    assert totals(shop) == {"a": 45, "b": 7}


def test_a_dropped_table_is_built_again(shop, define):
    define()
    shop.run("2024-03-04")
    shop.sql("drop table totals")
    shop.run("2024-03-05")
    assert totals(shop) == {"a": 45, "b": 7}


def test_an_earlier_start_adds_the_earlier_days(shop, define):
    define(start="2024-03-03")
    shop.run("2024-03-05")
    assert totals(shop) == {"a": 15}
    define(start="2024-03-01")
    shop.run("2024-03-05")
    assert totals(shop) == {"a": 45, "b": 7}


def test_a_tick_sends_the_same_statements_however_long_the_history(shop, define):
    def tick(now):
        sent = statements(shop, "run", now=now)
        varying = r"[0-9a-f]{8,}|\d+"
        return [re.sub(varying, "0", sql).replace("true", "false") for sql in sent]

    define()
    shop.sql(add(("03-05 09:00", "a", 1), ("04-05 09:00", "a", 2)))
    shop.run("2024-03-05")
    early = tick("2024-03-06")
    shop.run("2024-04-05")
    assert [len(sql) for sql in tick("2024-04-06")] == pytest.approx(list(map(len, early)), abs=8)
    assert totals(shop) == {"a": 48, "b": 7}


def test_min_max_and_last_are_corrected_when_their_row_goes(shop):
    shop.query(
        "totals",
        """select customer, count(*) as n, min(amount) as low, max(amount) as high,
           max(amount) as latest from orders@ group by customer""",
        strategy="accumulate",
        key="customer",
        combine={"n": "sum", "low": "min", "high": "max", "latest": "last"},
    )
    shop.run("2024-03-03")
    shop.run("2024-03-04")
    assert shop.rows("totals") == [("a", 3, 10, 20, 15), ("b", 1, 7, 7, 7)]

    shop.sql("update orders set amount = 12 where amount = 20")
    shop.run("2024-03-04")
    assert shop.rows("totals")[0] == ("a", 3, 10, 15, 15)

    shop.sql("delete from orders where amount = 15")
    shop.run("2024-03-04")
    assert shop.rows("totals")[0] == ("a", 2, 10, 12, 12)


@pytest.mark.core
def test_null_values_combine_alike_day_by_day_and_in_one_pass(shop):
    shop.sql(add(("03-03 10:00", "b", "null"), ("03-03 10:00", "c", "null")))
    shop.query(
        "totals",
        "select customer, amount as spend, amount as low, amount as latest from orders@",
        strategy="accumulate",
        key="customer",
        combine={"spend": "sum", "low": "min", "latest": "last"},
    )
    expected = [("a", 45, 10, 15), ("b", 7, 7, None), ("c", None, None, None)]
    for day in (2, 3, 4):
        shop.run(f"2024-03-0{day}")
    assert shop.rows("totals") == expected
    shop.cli("rebuild", "totals", now="2024-03-04")
    assert shop.rows("totals") == expected


def test_a_total_without_a_key_is_one_row_that_may_outgrow_its_parts(shop):
    shop.sql("update orders set amount = 2000000000")
    shop.query(
        "totals", "select amount from orders@", strategy="accumulate", combine={"amount": "sum"}
    )
    shop.run("2024-03-02")
    shop.run("2024-03-05")
    assert shop.rows("totals") == [(8_000_000_000,)]


def test_a_changed_combine_applies_to_all_of_history(shop):
    shop.query("totals", SPEND, strategy="accumulate", key="customer", combine={"spend": "sum"})
    shop.run("2024-03-04")
    shop.query("totals", SPEND, strategy="accumulate", key="customer", combine={"spend": "max"})
    shop.run("2024-03-05")
    assert totals(shop) == {"a": 20, "b": 7}


@pytest.mark.parametrize(
    ("combine", "columns", "code", "message"),
    [
        ("sum", "amount, at_", 2, "`at_` is in neither `key` nor `combine`"),
        ("last", "amount", 1, "`last` needs one row for each key"),
    ],
)
def test_an_ambiguous_total_is_refused(shop, combine, columns, code, message):
    sql = f"select {columns} from orders@"
    shop.query("totals", sql, strategy="accumulate", combine={"amount": combine})
    assert message in shop.run("2024-03-05", code=code).stderr


def test_moving_start_under_a_base_stops_the_query(shop):
    header = {"strategy": "accumulate", "key": "customer", "combine": {"spend": "sum"}}
    shop.query("totals", SPEND, start="2024-03-03", base=SPEND, **header)
    shop.run(NOW)
    shop.query("totals", SPEND, start="2024-03-02", base=SPEND, **header)
    assert "count twice" in shop.run(NOW, code=1).stderr
    shop.cli("rebuild", "totals", now=NOW)
    assert totals(shop) == {"a": 45, "b": 7}


@pytest.mark.parametrize("engine", ["duckdb"])
def test_previous_needs_no_base_or_casts_on_duckdb(shop):
    sql = CARRIED.replace("cast(spend as bigint) as spend", "spend")
    shop.query("totals", sql, strategy="accumulate", key="customer")
    shop.run("2024-03-04")
    assert totals(shop) == {"a": 45, "b": 7}


@pytest.mark.core
def test_previous_is_replayed_in_order_from_before_a_late_row(shop):
    shop.query(
        "totals",
        """select (2 * (select max(state) from @previous)
                   + (select coalesce(sum(amount), 0) from orders@)) % 1000003 as state""",
        strategy="accumulate",
        start="2024-03-01",
        base="select cast(1 as bigint) as state",
    )
    shop.run("2024-04-20")
    shop.sql(add(("04-05 09:00", "a", 3)))
    assert shop.run("2024-04-20")["totals"]["periods"] < 50

    state, amounts = 1, {0: 10, 1: 27, 2: 15, 35: 3}
    for day in range(50):
        state = (2 * state + amounts.get(day, 0)) % 1000003
    assert shop.rows("totals") == [(state,)]


def test_a_replay_that_needs_expired_days_keeps_the_totals_and_says_so(shop):
    shop.query("totals", CARRIED, strategy="accumulate", key="customer")
    shop.run(NOW)
    shop.sql("delete from orders where at_ < '2024-03-02'", add(("03-03 10:00", "b", 1)))
    shop.sql(add(("03-20 10:00", "a", 100)))
    assert "the totals are kept" in " ".join(shop.run("2024-03-21")["totals"]["notes"])
    assert totals(shop) == {"a": 145, "b": 7}
    assert shop.status("2024-03-21", "totals")["state"] == "late"
