"""A change in a finished period's source is found, and repaired in that period alone."""

import shlex
import sys
from datetime import date

import duckdb
import pytest
from harness.faults import fault, statements

NOW = "2024-03-20 06:00"
LATER = "2024-03-20 07:00"
REVENUE = "select sum(amount) as revenue from orders@ having count(*) > 0"
PRICED = "select sum(amount * price) as revenue from orders@ join products using (product)"
PRICED += " having count(*) > 0"


def order(number, when, amount, product="tea"):
    return f"insert into orders values ({number}, '2024-03-{when}', '{product}', {amount}, null)"


def by_day(project, table="daily", column="revenue"):
    return {day.day: value for day, value in project.rows(table, f"period, {column}")}


def work(query):
    """Each step of a run or plan, as its reason, first day and number of periods."""
    return [(step["why"], int(step["from"][8:10]), step["periods"]) for step in query["steps"]]


def days_in(state, status):
    return [
        int(run["from"][8:10]) + n
        for run in status["periods"]
        for n in range(run["periods"])
        if run["state"] == state
    ]


@pytest.fixture
def shop(project):
    """Orders of 10, 20 and 30 on 1-3 March, and a daily query that has not run yet."""
    project.sql(
        "create table orders (id int, at_ timestamp, product text, amount int, note text)",
        order(1, "01 12:00", 10),
        order(2, "02 12:00", 20),
        order(3, "03 12:00", 30),
        "create table products as select 'tea' as product, 2 as price",
    )
    project.config(sources={"orders": {"time": "at_"}, "products": {}})
    project.query("daily", REVENUE, strategy="window")
    return project


@pytest.mark.core
def test_insert_update_and_delete_each_repair_one_day_and_the_total(shop):
    shop.query(
        "total", "select revenue from daily@", strategy="accumulate", combine={"revenue": "sum"}
    )
    shop.run(NOW)
    assert shop.rows("total") == [(60,)]

    for change, row_change, revenue in [
        (order(4, "02 08:00", 5), 1, 25),
        ("update orders set amount = 7 where id = 4", 0, 27),
        ("delete from orders where id = 2", -1, 7),
    ]:
        shop.sql(change)
        result = shop.run(LATER)
        assert work(result["daily"]) == work(result["total"]) == [("repair", 2, 1)]
        assert result["daily"]["steps"][0]["row_change"] == row_change
        assert by_day(shop) == {1: 10, 2: revenue, 3: 30}
        assert shop.rows("total") == [(40 + revenue,)]

    assert [query["status"] for query in shop.run(LATER).json["queries"]] == ["idle", "idle"]


def test_changes_that_keep_counts_and_column_sums_are_found(shop):
    shop.sql(order(4, "02 13:00", -20, "jam"), order(5, "02 14:00", 0, "jam"))
    shop.query("daily", "select product, amount from orders@", strategy="window")
    shop.run(NOW)

    for change in [
        "update orders set amount = -amount where id in (2, 4)",
        "update orders set product = case id when 2 then 'jam' else 'tea' end where id in (2, 4)",
        "update orders set amount = null where id = 5",
        "update orders set product = '' where id = 5",
        "update orders set product = null where id = 5",
    ]:
        shop.sql(change)
        assert work(shop.run(LATER)["daily"]) == [("repair", 2, 1)], change
        assert shop.rows("daily", "product, amount") == shop.rows("orders", "product, amount")


def test_values_swapped_between_columns_are_found(shop):
    shop.query("daily", "select id - amount as revenue from orders@", strategy="window")
    shop.run(NOW)
    shop.sql("update orders set id = amount, amount = id where id = 2")
    shop.run(LATER)
    assert by_day(shop) == {1: -9, 2: 18, 3: -27}


def test_a_pair_of_identical_rows_does_not_cancel_out(shop):
    shop.sql(order(4, "02 13:00", 1), order(4, "02 13:00", 1))
    shop.run(NOW)
    shop.sql("update orders set amount = 2 where id = 4")
    shop.run(LATER)
    assert by_day(shop)[2] == 24


def test_a_change_in_the_last_digit_of_a_number_is_found(project):
    exact = "cast('12345678901234567890.000000000{}' as decimal(30, 10))"
    rough = "cast('1.0000000000000002' as double precision)"
    project.sql(
        "create table readings (day date, exact decimal(30, 10), rough double precision)",
        f"insert into readings values ('2024-03-01', {exact.format(1)}, 1)",
    )
    project.config(sources={"readings": {"time": "day"}})
    project.query("daily", "select exact, rough from readings@", strategy="window")
    project.run(NOW)
    for change in [f"exact = {exact.format(2)}", f"rough = {rough}"]:
        project.sql(f"update readings set {change}")
        assert work(project.run(LATER)["daily"]) == [("repair", 1, 1)]
        assert project.rows("daily", "exact, rough") == project.rows("readings", "exact, rough")


def test_rows_that_trade_days_repair_both(shop):
    shop.run(NOW)
    shop.sql(
        "update orders set at_ = case id when 2 then timestamp '2024-03-03 12:00'"
        " else timestamp '2024-03-02 12:00' end where id in (2, 3)"
    )
    assert work(shop.run(LATER)["daily"]) == [("repair", 2, 1), ("repair", 3, 1)]
    assert by_day(shop) == {1: 10, 2: 30, 3: 20}


def test_a_row_moved_into_an_empty_day_counts_once(shop):
    shop.run(NOW)
    shop.sql("update orders set at_ = '2024-03-09 00:00' where id = 2")
    assert work(shop.run(LATER)["daily"]) == [("repair", 2, 1), ("repair", 9, 1)]
    assert by_day(shop) == {1: 10, 3: 30, 9: 20}


def test_a_move_within_the_day_is_found_when_the_query_reads_the_time(shop):
    shop.query("daily", "select extract(hour from at_) as hour from orders@", strategy="window")
    shop.run(NOW)
    shop.sql("update orders set at_ = '2024-03-02 15:00' where id = 2")
    shop.run(LATER)
    assert by_day(shop, column="hour") == {1: 12, 2: 15, 3: 12}


@pytest.mark.core
def test_a_day_whose_rows_are_all_deleted_becomes_empty_and_stays_done(shop):
    shop.run(NOW)
    shop.sql("delete from orders where id = 2")
    shop.run(LATER)
    assert by_day(shop) == {1: 10, 3: 30}
    assert shop.run(LATER)["daily"]["status"] == "idle"
    status = shop.status(LATER, "daily")
    assert (status["state"], days_in("repaired", status)) == ("ok", [2])


def test_a_row_older_than_all_others_extends_a_query_without_start(shop):
    shop.run(NOW)
    shop.sql("insert into orders values (4, '2024-02-28 12:00', 'tea', 5, null)")
    shop.run(LATER)
    assert by_day(shop) == {28: 5, 1: 10, 2: 20, 3: 30}


def test_a_late_row_repairs_the_local_day_of_each_calendar(shop):
    shop.config(sources={"orders": {"time": "at_", "timezone": "UTC"}})
    shop.query("west", REVENUE, strategy="window", timezone="America/New_York")
    shop.query("east", REVENUE, strategy="window", timezone="Asia/Kathmandu")
    shop.run(NOW)
    # Midnight in Kathmandu is 18:15 UTC.
    shop.sql(order(4, "02 18:14:59", 1), order(5, "02 18:15", 2), order(6, "03 04:59", 4))
    shop.run(LATER)
    assert by_day(shop) == {1: 10, 2: 23, 3: 34}
    assert by_day(shop, "west") == {1: 10, 2: 27, 3: 30}
    assert by_day(shop, "east") == {1: 10, 2: 21, 3: 36}


def test_a_plain_filter_between_start_and_end_is_repaired_too(shop):
    sql = "select amount as revenue from orders where at_ >= @start and at_ < @end"
    shop.query("daily", sql, strategy="window", start="2024-03-01")
    shop.run(NOW)
    shop.sql("update orders set amount = 21 where id = 2")
    assert work(shop.run(LATER)["daily"]) == [("repair", 2, 1)]
    assert by_day(shop) == {1: 10, 2: 21, 3: 30}


def test_either_of_two_joined_sources_causes_a_repair(shop):
    shop.sql("create table refunds (id int, day date, refund int)")
    shop.config(sources={"orders": {"time": "at_"}, "refunds": {"time": "day"}})
    sql = "select amount - coalesce(refund, 0) as revenue from orders@ left join refunds@ using(id)"
    shop.query("daily", sql, strategy="window")
    shop.run(NOW)
    shop.sql(order(4, "09 12:00", 5), "insert into refunds values (2, '2024-03-02', 8)")
    steps = shop.run(LATER)["daily"]["steps"]
    assert [step["source"] for step in steps] == ["refunds", "orders"]
    assert by_day(shop) == {1: 10, 2: 12, 3: 30, 9: 5}


def test_reach_widens_a_repair_and_what_follows_it_downstream(shop):
    shop.query("rolling", REVENUE, strategy="window", reach=2)
    paired = "select sum(revenue) as revenue from rolling@ having count(*) > 0"
    shop.query("paired", paired, strategy="window", reach=1)
    shop.query("monthly", paired, strategy="window", every="month")
    shop.run("2024-04-01")
    shop.sql(order(4, "02 08:00", 5))

    result = shop.run("2024-04-01 01:00")
    assert work(result["rolling"]) == [("repair", day, 1) for day in (2, 3, 4)]
    assert work(result["paired"]) == [("repair", day, 1) for day in (2, 3, 4, 5)]
    assert by_day(shop, "rolling") == {1: 10, 2: 35, 3: 65, 4: 55, 5: 30}
    assert by_day(shop, "paired") == {1: 10, 2: 45, 3: 100, 4: 120, 5: 85, 6: 30}
    assert by_day(shop, "monthly") == {1: 195}


@pytest.mark.not_on("bigquery", reason="any rewrite changes a partition")
def test_a_repair_that_changes_no_number_stops_there(shop):
    shop.query("copy", "select revenue from daily@", strategy="window")
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 0))
    result = shop.run(LATER)
    assert (work(result["daily"]), work(result["copy"])) == ([("repair", 2, 1)], [])


def test_downstream_catches_up_with_a_repair_made_without_it(shop):
    shop.query("copy", "select revenue from daily@", strategy="window")
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 5))
    shop.run(LATER, "daily")
    assert by_day(shop, "copy")[2] == 20
    shop.run(LATER)
    assert by_day(shop, "copy")[2] == 25


def test_plan_and_log_name_the_source_the_period_and_the_rows(shop):
    shop.query("copy", "select revenue from daily@", strategy="window")
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 5), order(5, "02 09:00", 1))

    plan = shop.plan(LATER)
    (step,) = plan["daily"]["steps"]
    assert (step["why"], step["source"], step["row_change"]) == ("repair", "orders", 2)
    assert plan["daily"]["source_rows"] == 3
    assert work(plan["copy"]) == [("upstream", 2, 1)]
    assert "repair 2024-03-02 (orders +2 rows)" in shop.cli("plan", now=LATER).stdout
    assert by_day(shop)[2] == 20

    shop.run(LATER)
    assert shop.log("daily")[-1]["reason"] == "repair 2024-03-02 (orders +2 rows)"


def test_due_only_leaves_late_data_for_the_next_full_run(shop):
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 5))
    assert not any("from orders" in sql for sql in statements(shop, "run", "--due-only", now=LATER))
    assert by_day(shop)[2] == 20
    shop.run(LATER)
    assert by_day(shop)[2] == 25


@pytest.mark.not_on("bigquery", reason="any rewrite changes a partition")
def test_unread_and_added_source_columns_cause_no_repair(shop):
    shop.query("notes", "select note from orders@", strategy="window")
    shop.run(NOW)
    shop.sql("update orders set note = 'gift' where id = 2", "alter table orders add tip int")
    result = shop.run(LATER)
    assert (work(result["daily"]), work(result["notes"])) == ([], [("repair", 2, 1)])


def test_a_query_that_reads_every_column_watches_every_column(shop):
    shop.query("daily", "select * from orders@", strategy="window")
    shop.run(NOW)
    shop.sql("update orders set note = 'gift' where id = 2")
    shop.run(LATER)
    assert by_day(shop, column="note") == {1: None, 2: "gift", 3: None}


BY_POSITION_OR_NATURAL_JOIN = [
    "select x from orders@ as o(a, b, c, x)",
    "select count(*) as n from orders@ natural join prizes",
]
INDIRECT_READS = {
    "duckdb": [
        "from orders@",
        "select columns('amo.*') from orders@",
        "select #4 as x from orders@",
        "select cast(o as text) as x from orders@ o",
        "select cast(orders as text) as x from orders@",
        "select x from (from orders@) as o(a, b, c, x)",
        "unpivot orders@ on columns('^a.*t$')",
        *BY_POSITION_OR_NATURAL_JOIN,
    ],
    "postgres": [
        "select cast(o as text) as x from orders@ o",
        "select cast(to_json(orders) as text) as x from orders@",
        *BY_POSITION_OR_NATURAL_JOIN,
    ],
    "bigquery": [
        "select to_json_string(o) as x from orders@ o",
        "select to_json_string(orders) as x from orders@",
        "select * except (id) from orders@",
    ],
    "trino": ["select x from orders@ as o(a, b, c, x, e)"],
    "all": [
        "select sum(O.AMOUNT) as x from orders@ O",
        "select o.* from orders@ o",
    ],
}


def test_a_column_that_is_read_without_being_named_is_watched(shop):
    shop.sql("create table prizes as select 21 as amount")
    queries = dict(enumerate(INDIRECT_READS[shop.engine] + INDIRECT_READS["all"]))
    for number, sql in queries.items():
        shop.native_query(f"q{number}", sql, strategy="window", end="2024-03-04")
    shop.run(NOW)
    shop.sql("update orders set amount = 21 where id = 2")
    result = shop.run(LATER)
    assert [sql for n, sql in queries.items() if work(result[f"q{n}"]) != [("repair", 2, 1)]] == []


def test_a_filter_that_only_resembles_the_period_hides_no_change(shop):
    plain = "at_ >= @start and at_ < @end"
    filters = [
        f"{plain} or id = 3",
        f"id = 3 or {plain}",
        f"not ({plain})",
        f"({plain}) is not true",
        f"case when {plain} then false else true end",
        f"{plain} + interval '1 day'",
        "at_ - interval '1 day' >= @start and at_ - interval '1 day' < @end",
        "at_ >= @start",
        f"exists (select 1 from orders where {plain})",
        f"{plain} union all select amount from orders",
    ]
    for number, text in enumerate(filters):
        sql = f"select amount from orders where {text}"
        shop.query(f"q{number}", sql, strategy="window", start="2024-03-02", end="2024-03-03")
    shop.run(NOW)
    shop.sql("update orders set amount = 31 where id = 3")
    shop.run(LATER)
    status = shop.cli("status", "--json", now=LATER)
    assert [text for n, text in enumerate(filters) if status[f"q{n}"]["counts"]["built"]] == []


# Pairs that a hash may confuse by folding a number's halves, or by treating a value as NULL.
LOOKALIKES = [
    ("bigint", "1", "4294967296"),
    ("bigint", "-1", "4294967295"),
    ("decimal(30, 0)", "1", "18446744073709551616"),
    ("decimal(30, 0)", "0", "-1"),
    ("int", "0", "null"),
    ("boolean", "false", "null"),
    ("text", "'a'", "'a '"),
    ("int[]", "array[1, 2]", "array[2, 1]"),
    ("int[]", "array[1, 1]", "array[2, 2]"),
    ("int[]", "cast(array[] as int[])", "null"),
    ("int[]", "cast(array[null] as int[])", "null"),
    ("json", "json '[1]'", "json '[2]'"),
    (
        "uuid",
        "cast('00000000-0000-0001-0000-000000000001' as uuid)",
        "cast('00000000-0000-0002-0000-000000000002' as uuid)",
    ),
]
# BigQuery stores a NULL array as an empty one, and no NULL inside one.
CANNOT_STORE = {
    "bigquery": {"cast(array[] as int[])", "cast(array[null] as int[])"},
    "trino": {"json"},
}


@pytest.mark.not_on("bigquery", reason="hashes no values")
def test_a_change_between_values_that_an_engine_hashes_alike_is_found(project):
    cannot_store = CANNOT_STORE.get(project.engine, set())
    lookalikes = [values for values in LOOKALIKES if not cannot_store & set(values)]
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(lookalikes))
    days = "select date '2024-02-29' + cast(n as int) from generate_series(1, 19) as series(n)"

    def set_each_on_its_own_day(side):
        return [
            f"update things set c{n} = ({values[side]}) where day = '2024-03-{n + 1:02}'"
            for n, values in enumerate(lookalikes)
        ]

    project.sql(
        f"create table things (day date, {columns})",
        f"insert into things (day) {days}",
        *set_each_on_its_own_day(1),
    )
    project.config(sources={"things": {"time": "day"}})
    project.query("daily", "select * from things@", strategy="window")
    project.run(NOW)
    project.sql(*set_each_on_its_own_day(2))
    repaired = [day for _, day, _ in work(project.run(LATER)["daily"])]
    missed = [values for n, values in enumerate(lookalikes) if n + 1 not in repaired]
    assert not missed, str(missed)


def test_watch_limits_how_far_back_changes_are_found(shop):
    shop.config(sources={"orders": {"time": "at_", "watch": "7 days"}})
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 5), order(5, "14 08:00", 6))
    assert work(shop.run(LATER)["daily"]) == [("repair", 14, 1)]
    assert by_day(shop) == {1: 10, 2: 20, 3: 30, 14: 6}

    shop.config(sources={"orders": {"time": "at_"}})
    shop.run(LATER)
    assert by_day(shop) == {1: 10, 2: 25, 3: 30, 14: 6}


def test_with_watch_off_only_the_lookback_takes_in_late_rows(shop):
    shop.config(sources={"orders": {"time": "at_", "watch": "off"}})
    shop.run(NOW)
    shop.sql(order(4, "17 08:00", 5), order(5, "18 08:00", 6))
    assert "orders is unwatched" in " ".join(shop.plan(LATER)["daily"]["notes"])
    assert work(shop.run("2024-03-21")["daily"]) == [("lookback", 18, 2), ("new", 20, 1)]
    assert by_day(shop) == {1: 10, 2: 20, 3: 30, 18: 6}


def test_plan_names_an_undeclared_table_as_unwatched(shop):
    shop.config(sources={"orders": {"time": "at_"}})
    shop.query("daily", PRICED, strategy="window")
    (note,) = shop.plan(NOW)["daily"]["notes"]
    assert "products is unwatched" in note


@pytest.mark.core
def test_rows_without_a_time_are_counted_aloud_until_they_get_one(shop):
    shop.sql("insert into orders (id, amount) values (4, 5), (5, 6)")
    assert "orders has 2 rows with NULL in `at_`" in shop.run(NOW)["daily"]["notes"][0]
    assert by_day(shop) == {1: 10, 2: 20, 3: 30}

    shop.sql("update orders set at_ = '2024-03-02' where at_ is null")
    assert shop.run(LATER)["daily"]["notes"] == []
    assert by_day(shop)[2] == 31


def test_append_reports_late_data_and_rewrites_it_only_when_asked(shop):
    shop.query("daily", REVENUE, strategy="append")
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 5))
    (note,) = shop.run(LATER)["daily"]["notes"]
    assert "orders +1 row" in note and "2024-03-02" in note
    shop.run("2024-03-21")
    assert by_day(shop)[2] == 20
    assert days_in("late", shop.status("2024-03-21", "daily")) == [2]

    shop.cli("backfill", "daily", "--from", "2024-03-02", "--to", "2024-03-03", now="2024-03-21")
    assert by_day(shop) == {1: 10, 2: 25, 3: 30}
    assert shop.status("2024-03-21", "daily")["state"] == "ok"


def test_a_script_does_not_run_again_for_late_data(shop):
    shop.sql("create table sent (amount int)")
    shop.query("send", "insert into sent select amount from orders@", strategy="script")
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 5))
    shop.run(LATER)
    assert shop.rows("sent") == [(10,), (20,), (30,)]


def test_replace_follows_its_sources_and_its_upstream_queries(shop):
    shop.query("menu", "select price from products")
    shop.query("best", "select max(revenue) as revenue from daily")
    shop.run(NOW)

    shop.sql("update products set price = 3")
    result = shop.run(LATER)
    assert (shop.rows("menu"), result["best"]["status"]) == ([(3,)], "idle")

    shop.sql(order(4, "02 08:00", 50))
    result = shop.run(LATER)
    assert (shop.rows("best"), result["menu"]["status"]) == ([(70,)], "idle")


@pytest.mark.core
def test_a_changed_dimension_makes_periods_stale_and_reprices_none(shop):
    shop.query("daily", PRICED, strategy="window")
    shop.run(NOW)
    shop.sql("update products set price = 3")
    (note,) = shop.run(LATER)["daily"]["notes"]
    assert "stale, because products changed" in note
    assert by_day(shop) == {1: 20, 2: 40, 3: 60}
    assert shop.status(LATER, "daily")["counts"]["stale"] == 19

    shop.cli("backfill", "daily", "--stale", now=LATER)
    assert by_day(shop) == {1: 30, 2: 60, 3: 90}
    assert shop.status(LATER, "daily")["state"] == "ok"


@pytest.mark.not_on("bigquery", reason="any rewrite changes a partition")
def test_a_dimension_that_changes_back_leaves_nothing_stale(shop):
    shop.query("daily", PRICED, strategy="window")
    shop.run(NOW)
    for price, state in [(3, "stale"), (2, "ok")]:
        shop.sql(f"update products set price = {price}")
        shop.run(LATER)
        assert shop.status(LATER, "daily")["state"] == state


def test_month_to_date_is_stale_from_the_changed_day_on(shop):
    sql = """select sum(amount) as revenue from orders
             where at_ >= date_trunc('month', @start_date) and at_ < @end"""
    shop.query("daily", sql, strategy="window", start="2024-03-01", end="2024-03-05")
    shop.run(NOW)
    shop.sql(order(4, "02 08:00", 5))
    shop.run(LATER)
    assert by_day(shop) == {1: 10, 2: 30, 3: 60, 4: 60}
    assert days_in("stale", shop.status(LATER, "daily")) == [2, 3, 4]

    shop.cli("backfill", "daily", "--stale", now=LATER)
    assert by_day(shop) == {1: 10, 2: 35, 3: 65, 4: 65}


def test_a_source_is_looked_at_once_however_many_queries_and_calendars_read_it(shop):
    shop.config(sources={"orders": {"time": "at_", "timezone": "UTC"}})
    shop.query("weekly", "select count(note) as n from orders@", strategy="append", every="week")
    shop.query("hourly", REVENUE, strategy="window", every="hour")
    shop.query("east", REVENUE, strategy="window", timezone="Asia/Kathmandu", reach=2)
    shop.query("total", REVENUE, strategy="accumulate", combine={"revenue": "sum"})
    shop.query("whole", "select max(id) as id from orders")
    shop.run(NOW)
    shop.sql("delete from _tidemark.looks")

    sent = statements(shop, "run", now=NOW)
    scans = [sql for sql in sent if "from orders" in sql and "count(*)" in sql]
    assert len(scans) == 1, scans


def change_the_hash_function(project):
    """Leaves the ledger as an engine with another hash function would have written it."""
    project.sql(
        "update _tidemark.reads set method = replace(method, 'hash ', 'hash 9'), hash = hash / 2"
    )


@pytest.mark.not_on("bigquery", "trino", reason="edits the table `reads`")
def test_a_new_hash_function_hides_no_change_made_before_or_after_it(shop):
    shop.run(NOW)
    shop.sql("update orders set amount = 21 where id = 2")
    change_the_hash_function(shop)
    shop.run(LATER)
    assert by_day(shop) == {1: 10, 2: 21, 3: 30}

    shop.sql("update orders set amount = 31 where id = 3")
    assert work(shop.run(LATER)["daily"]) == [("repair", 3, 1)]


@pytest.mark.not_on("bigquery", "trino", reason="edits the table `reads`")
def test_a_new_hash_function_rewrites_nothing_that_must_stay(shop):
    shop.query("priced", PRICED, strategy="window")
    shop.query("journal", REVENUE, strategy="append")
    shop.run(NOW)
    shop.sql("delete from orders where id = 1", "update products set price = 3")
    change_the_hash_function(shop)
    result = shop.run(LATER)

    assert by_day(shop) == by_day(shop, "journal") == {1: 10, 2: 20, 3: 30}
    assert not any("late data" in note for note in result["journal"]["notes"])
    assert by_day(shop, "priced") == {1: 20, 2: 40, 3: 60}
    assert shop.status(LATER, "priced")["state"] == "stale"


def test_status_shows_how_late_each_source_has_been(shop):
    shop.query("again", REVENUE, strategy="window")
    shop.run(NOW)
    shop.sql(
        order(4, "02 08:00", 1),
        order(5, "15 08:00", 1),
        order(6, "19 08:00", 1),
        order(7, "19 09:00", 1),
    )
    shop.run(LATER)
    shop.run(LATER)

    hour, day = 3600, 86400
    assert shop.cli("status", "--json", now=LATER).json["sources"] == [
        {
            "name": "orders",
            "late_changes": 3,
            "late_rows": 4,
            "median_seconds": 4 * day + 7 * hour,
            "p95_seconds": 17 * day + 7 * hour,
            "max_seconds": 17 * day + 7 * hour,
        }
    ]


def run_with_reload(project, empty, refill):
    """Runs the shell command `empty` just before the query reads its source."""
    marker = project.folder / "emptied"
    command = f"!{empty} && touch {shlex.quote(str(marker))}"
    project.run(LATER, code=None, env=fault(command, match="as revenue"))
    assert marker.exists()
    refill()


def test_a_table_reloaded_between_the_look_and_the_read_ends_up_right(pg):
    pg.sql(
        "create table orders (id int, at_ timestamp, product text, amount int, note text)",
        order(1, "01 12:00", 10),
        order(2, "02 12:00", 20),
    )
    pg.config(sources={"orders": {"time": "at_"}})
    pg.query("daily", REVENUE, strategy="window", retries=0)
    pg.run(NOW)
    pg.sql(order(3, "02 13:00", 5), "create table saved as select * from orders")

    script = (
        f"import psycopg2; c = psycopg2.connect({pg.database.url!r});"
        " c.cursor().execute('delete from orders'); c.commit()"
    )
    run_with_reload(
        pg,
        shlex.join([sys.executable, "-c", script]),
        lambda: pg.sql("insert into orders select * from saved"),
    )
    assert by_day(pg) in ({1: 10, 2: 20}, {1: 10, 2: 25})
    pg.run(LATER)
    assert by_day(pg) == {1: 10, 2: 25}


def write_orders(path, *orders):
    with duckdb.connect() as connection:
        connection.execute("create table orders (day date, amount int)")
        for day, amount in orders:
            connection.execute("insert into orders values (?, ?)", [date(2024, 3, day), amount])
        connection.execute(f"copy orders to '{path}'")


@pytest.mark.parametrize("meanwhile", [[], [(1, 10), (2, 99), (2, 1)]], ids=["empty", "altered"])
def test_a_file_reloaded_between_the_look_and_the_read_ends_up_right(duck, meanwhile):
    live, other = duck.folder / "orders.parquet", duck.folder / "other.parquet"
    whole = [(1, 10), (2, 20), (2, 5)]
    duck.config(sources={"orders": {"file": "orders.parquet", "time": "day"}})
    duck.query("daily", REVENUE, strategy="window", retries=0)
    write_orders(live, *whole[:2])
    duck.run(NOW)
    write_orders(live, *whole)
    write_orders(other, *meanwhile)

    run_with_reload(
        duck, shlex.join(["cp", str(other), str(live)]), lambda: write_orders(live, *whole)
    )
    assert by_day(duck) == {1: 10, 2: 20}
    duck.run(LATER)
    assert by_day(duck) == {1: 10, 2: 25}


def test_a_new_file_of_old_rows_repairs_their_day(duck):
    duck.config(sources={"orders": {"file": "*.parquet", "time": "day"}})
    duck.query("daily", REVENUE, strategy="window")
    write_orders(duck.folder / "a.parquet", (1, 10), (2, 20))
    duck.run(NOW)
    write_orders(duck.folder / "b.parquet", (2, 5))
    assert work(duck.run(LATER)["daily"]) == [("repair", 2, 1)]
    assert duck.rows("daily", "period, revenue") == [(date(2024, 3, 1), 10), (date(2024, 3, 2), 25)]
