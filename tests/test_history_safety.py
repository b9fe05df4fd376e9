"""Losing source rows must not lose history, or turn an unknown number into a zero."""

from datetime import date, datetime, timedelta

import pytest

NOW = "2024-03-11 01:00"
COUNT = "select count(*) as n from orders@"
WHOLE = dict.fromkeys(range(1, 11), 4)


def load(first, end):
    """Four orders a day, at 03:00, 09:00, 15:00 and 21:00."""
    return (
        f"insert into orders select t, 1 from generate_series(timestamp '{first} 03:00',"
        f" timestamp '{end}', interval '6 hours') as series(t)"
    )


def purge(before):
    return f"delete from orders where at_ < '{before}'"


def counts(project, table="daily"):
    return {day.day: n for day, n in project.rows(table, "period, n")}


def days_in(state, project, now=NOW, name="daily"):
    return [
        int(run["from"][8:10]) + n
        for run in project.status(now, name)["periods"]
        for n in range(run["periods"])
        if run["state"] == state
    ]


def backfill(project, *flags, name="daily", now=NOW, code=0):
    return project.cli("backfill", name, "--from", "2024-03-01", *flags, now=now, code=code)


@pytest.fixture
def shop(project):
    """Orders on 1-10 March, and a daily count that has not run yet."""
    project.sql("create table orders (at_ timestamp, amount int)", load("2024-03-01", "2024-03-11"))
    project.config(sources={"orders": {"time": "at_"}})
    project.query("daily", COUNT, strategy="window", start="2024-03-01")
    return project


@pytest.fixture
def expired(shop):
    """The count is built, and then the source loses everything before noon on 3 March."""
    shop.run(NOW)
    shop.sql(purge("2024-03-03 12:00"))
    return shop


@pytest.mark.core
def test_a_nightly_purge_in_the_middle_of_a_day_changes_no_number(shop):
    shop.run(NOW)
    for day in range(11, 14):
        shop.sql(
            load(f"2024-03-{day}", f"2024-03-{day + 1}"), purge(f"2024-03-{day - 10:02} 12:00")
        )
        shop.run(f"2024-03-{day + 1} 01:00")
    assert counts(shop) == dict.fromkeys(range(1, 14), 4)
    assert days_in("expired", shop, "2024-03-14 01:00") == [1, 2, 3]


def test_late_data_is_still_repaired_beside_expired_days(expired):
    expired.sql("insert into orders values ('2024-03-03 23:00', 1), ('2024-03-04 01:00', 1)")
    (note,) = expired.run(NOW)["daily"]["notes"]
    assert "orders has expired" in note
    assert counts(expired) == WHOLE | {4: 5}


def test_a_stray_old_row_does_not_bring_expired_days_back(expired):
    expired.run(NOW)
    expired.sql("insert into orders values ('2024-03-01 01:00', 1)")
    expired.run(NOW)
    assert counts(expired) == WHOLE
    assert days_in("expired", expired) == [1, 2, 3]


def test_a_stray_old_row_does_not_disguise_the_next_purge(expired):
    expired.run(NOW)
    expired.sql(purge("2024-03-05"), "insert into orders values ('2024-03-02 01:00', 1)")
    expired.run(NOW, code=None)
    assert counts(expired) == WHOLE


def test_a_source_truncated_for_a_reload_keeps_its_history_and_then_resumes(shop):
    shop.run(NOW)
    shop.sql("truncate orders")
    shop.run("2024-03-12 01:00")
    assert counts(shop) == WHOLE
    assert days_in("expired", shop, "2024-03-12 01:00") == list(range(1, 11))

    shop.sql(load("2024-03-01", "2024-03-12"), "insert into orders values ('2024-03-05', 1)")
    shop.run("2024-03-12 02:00")
    assert counts(shop) == WHOLE | {5: 5, 11: 4}
    assert days_in("expired", shop, "2024-03-12 02:00") == []


def test_a_reload_from_newest_to_oldest_changes_no_number(shop):
    shop.run(NOW)
    shop.sql("truncate orders")
    for first, end in [("08", "11"), ("04", "08"), ("01", "04")]:
        shop.sql(load(f"2024-03-{first}", f"2024-03-{end}"))
        shop.run(NOW)
        assert counts(shop) == WHOLE
    state = "repaired" if shop.engine == "bigquery" else "built"
    assert shop.status(NOW, "daily")["counts"][state] == 10


def test_a_reload_from_oldest_to_newest_is_held_until_it_is_whole(shop):
    shop.query("total", "select n from daily@", strategy="accumulate", combine={"n": "sum"})
    shop.run(NOW)
    shop.sql("truncate orders", load("2024-03-01", "2024-03-04"))

    result = shop.run("2024-03-12 01:00", code=1)
    assert "held" in result.stderr and "--accept-loss" in result.stderr
    assert (counts(shop), shop.rows("total")) == (WHOLE, [(40,)])
    assert days_in("held", shop, "2024-03-12 01:00") == list(range(4, 11))

    shop.sql(load("2024-03-04", "2024-03-12"))
    shop.run("2024-03-12 02:00")
    assert (counts(shop), shop.rows("total")) == (WHOLE | {11: 4}, [(44,)])
    assert shop.status("2024-03-12 02:00", "daily")["state"] == "ok"


SPARING_THE_OLDEST = " and at_ > '2024-03-01 03:00'"


@pytest.mark.core
def test_a_purge_that_spares_one_old_order_is_held_by_every_command(shop):
    shop.run(NOW)
    shop.sql(purge("2024-03-05 06:00") + SPARING_THE_OLDEST, load("2024-03-11", "2024-03-12"))
    now = "2024-03-12 01:00"

    assert "orders lost many rows" in shop.run(now, code=1).stderr
    shop.run(now, code=1)
    backfill(shop, now=now, code=1)
    shop.cli("rebuild", "daily", now=now, code=1)
    assert counts(shop) == WHOLE | {11: 4}

    shop.run(now, "--accept-loss")
    assert counts(shop) == WHOLE | {1: 1, 2: 0, 3: 0, 4: 0, 5: 3, 11: 4}
    assert shop.run(now)["daily"]["status"] == "idle"


def test_a_nightly_purge_that_spares_one_old_order_is_held_by_its_third_day(shop):
    shop.run(NOW)
    for day in range(2, 7):
        shop.sql(purge(f"2024-03-{day:02}") + SPARING_THE_OLDEST)
        result = shop.run(f"2024-03-{day + 10} 01:00", code=None)

    # One or two emptied days cannot be told from a correction.
    assert [counts(shop)[day] for day in (3, 4, 5)] == [4, 4, 4]
    assert result.code == 1


@pytest.mark.not_on("bigquery", reason="a loss in the oldest partition may be a purge")
def test_two_emptied_days_and_small_losses_in_many_are_corrections(shop):
    shop.run(NOW)
    shop.sql(
        "delete from orders where extract(day from at_) in (4, 5) or extract(hour from at_) = 21"
    )
    shop.run(NOW)
    assert counts(shop) == dict.fromkeys(WHOLE, 3) | {4: 0, 5: 0}


@pytest.mark.parametrize(
    "source",
    [{"time": "at_"}, {"time": "at_", "retention": "45 days"}, {"time": "at_", "watch": "off"}],
    ids=["default", "retention", "unwatched"],
)
@pytest.mark.core
def test_a_monthly_lookback_spares_months_that_the_source_has_dropped(shop, source):
    shop.config(sources={"orders": source})
    shop.query("daily", COUNT, strategy="window", every="month", start="2024-03-01")
    shop.sql("truncate orders")
    for month in range(3, 7):
        end = date(2024, month + 1, 1)
        shop.sql(load(date(2024, month, 1), end), purge(end - timedelta(45)))
        shop.run(end)
    assert shop.sql("select n from daily order by period") == [(124,), (120,), (124,), (120,)]


def test_a_lookback_spares_expired_days_of_an_undeclared_source(shop):
    shop.config(sources={})
    sql = "select count(*) as n from orders where at_ >= @start and at_ < @end"
    shop.query("daily", sql, strategy="window", start="2024-03-01")
    shop.run(NOW)
    shop.sql(load("2024-03-11", "2024-03-12"), purge("2024-03-10 12:00"))
    shop.run("2024-03-12 01:00")
    assert counts(shop) == WHOLE | {11: 4}


def test_force_spares_an_expired_period(shop):
    shop.run(NOW)
    shop.sql(purge("2024-03-10 12:00"))
    shop.run(NOW, "--force")
    assert counts(shop) == WHOLE


def test_backfill_redoes_what_it_can_and_refuses_expired_days(expired):
    sql = "select 10 * count(*) as n from orders@"
    expired.query("daily", sql, strategy="window", start="2024-03-01")
    redone = dict.fromkeys(range(4, 11), 40)

    expired.cli("backfill", "daily", "--stale", now=NOW)
    assert counts(expired) == WHOLE | redone
    assert "expired" in backfill(expired, code=1).stderr
    assert counts(expired) == WHOLE | redone

    backfill(expired, "--accept-loss")
    assert counts(expired) == {1: 0, 2: 0, 3: 20} | redone


@pytest.mark.parametrize(
    "header",
    [{"strategy": "window", "every": "week"}, {"strategy": "replace"}, {"strategy": "append"}],
    ids=["weeks", "replace", "append"],
)
def test_rebuild_in_another_shape_refuses_to_lose_expired_days(expired, header):
    expired.query("daily", COUNT, **header)
    assert "lose history" in expired.cli("rebuild", "daily", now=NOW, code=1).stderr
    assert counts(expired) == WHOLE


def test_rebuild_loses_expired_days_only_when_told_to(expired):
    assert "--accept-loss" in expired.cli("rebuild", "daily", now=NOW, code=1).stderr
    assert counts(expired) == WHOLE
    expired.cli("rebuild", "daily", "--accept-loss", now=NOW)
    assert counts(expired) == WHOLE | {1: 0, 2: 0, 3: 2}


def test_rebuild_remembers_expiry_after_the_query_moves_to_another_source(expired):
    expired.run(NOW)
    expired.sql("alter table orders rename to sales")
    expired.config(sources={"sales": {"time": "at_"}})
    expired.query("daily", COUNT.replace("orders", "sales"), strategy="window", start="2024-03-01")
    expired.run(NOW)
    expired.cli("backfill", "daily", "--stale", now=NOW)
    assert counts(expired) == WHOLE
    expired.cli("rebuild", "daily", now=NOW, code=1)


def test_reach_protects_the_days_that_read_an_expired_one(shop):
    shop.query("daily", COUNT, strategy="window", start="2024-03-01", reach=2)
    shop.run(NOW)
    built = counts(shop)
    shop.sql(purge("2024-03-03 12:00"), "insert into orders values ('2024-03-05 01:00', 1)")
    shop.run(NOW)
    backfill(shop, code=1)
    assert counts(shop) == built | {6: 13, 7: 13}
    assert days_in("expired", shop) == [1, 2, 3, 4, 5]


def test_a_longer_reach_does_not_rewrite_days_from_expired_ones(expired):
    expired.run(NOW)
    expired.query("daily", COUNT, strategy="window", start="2024-03-01", reach=2)
    expired.cli("backfill", "daily", "--stale", now=NOW)
    assert counts(expired) == WHOLE | dict.fromkeys(range(6, 11), 12)


def test_month_to_date_is_not_redone_once_the_month_has_begun_to_expire(shop):
    sql = """select count(*) as n from orders
             where at_ >= date_trunc('month', @start_date) and at_ < @end"""
    shop.query("daily", sql, strategy="window", start="2024-03-01")
    shop.run(NOW)
    shop.sql(purge("2024-03-03 12:00"))
    shop.run(NOW)
    shop.cli("backfill", "daily", "--stale", now=NOW)
    backfill(shop, code=1)
    assert counts(shop) == {day: 4 * day for day in WHOLE}


@pytest.mark.parametrize("strategy", ["view", "replace"])
def test_expiry_is_seen_through_a_query_that_mirrors_the_source(shop, strategy):
    shop.config(sources={"orders": {"time": "at_"}, "mirror": {"time": "at_"}})
    shop.query("mirror", "select * from orders", strategy=strategy)
    shop.query("daily", COUNT.replace("orders", "mirror"), strategy="window")
    shop.run(NOW)
    shop.sql(purge("2024-03-03 12:00"))
    shop.run(NOW)
    assert shop.sql("select count(*) from mirror") == [(30,)]
    assert counts(shop) == WHOLE


def test_days_that_expired_before_they_were_built_are_gaps(shop):
    shop.query("weekly", "select sum(n) as n from daily@", strategy="window", every="week")
    shop.run("2024-03-05")
    shop.sql(purge("2024-03-07 12:00"))
    notes = shop.run(NOW)["daily"]["notes"]

    assert any("left as a gap" in note for note in notes)
    assert counts(shop) == dict.fromkeys([1, 2, 3, 4, 8, 9, 10], 4)
    assert days_in("gap", shop) == [5, 6, 7]
    assert counts(shop, "weekly")[4] == 16
    assert shop.status(NOW, "weekly")["periods"][-1]["state"] == "incomplete"


def test_a_query_added_after_a_purge_has_gaps_and_not_zeros(expired):
    expired.query("newer", COUNT, strategy="window", start="2024-03-01")
    expired.run(NOW)
    assert counts(expired, "newer") == dict.fromkeys(range(4, 11), 4)
    assert days_in("gap", expired, name="newer") == [1, 2, 3]


def test_a_day_built_over_an_upstream_gap_is_shown_as_incomplete(shop):
    shop.query("copy", "select coalesce(sum(n), 0) as n from daily@", strategy="window")
    shop.run("2024-03-05")
    shop.sql(purge("2024-03-07 12:00"))
    shop.run(NOW)
    assert days_in("incomplete", shop, name="copy") == [5, 6, 7]


def test_declared_retention_expires_days_before_any_loss_is_seen(shop):
    shop.config(sources={"orders": {"time": "at_", "retention": "5 days"}})
    shop.run(NOW)
    assert counts(shop) == dict.fromkeys(range(7, 11), 4)
    assert days_in("gap", shop) == [1, 2, 3, 4, 5, 6]

    shop.sql("delete from orders where extract(hour from at_) = 21")
    shop.run("2024-03-13 01:00")
    assert counts(shop) == {7: 4, 8: 4, 9: 3, 10: 3, 11: 0, 12: 0}


def test_a_partial_day_that_expires_is_not_finished_from_what_is_left(shop):
    shop.query("daily", COUNT, strategy="window", start="2024-03-01", partial=True)
    shop.sql("delete from orders where at_ > '2024-03-10 16:00'")
    shop.run("2024-03-10 16:00")
    shop.sql("insert into orders values ('2024-03-10 21:00', 1)", purge("2024-03-10 20:00"))
    shop.run(NOW)
    assert counts(shop)[10] == 3


def test_expired_rows_removed_by_hand_stop_the_run_and_spare_downstream(shop):
    shop.query("copy", "select n from daily@", strategy="window")
    shop.run(NOW)
    shop.sql(purge("2024-03-03 12:00"), "delete from daily where period < '2024-03-06'")

    assert "removed from the table by hand" in shop.run(NOW, code=1).stderr
    shop.run(NOW, "copy", code=None)
    assert counts(shop) == dict.fromkeys(range(4, 11), 4)
    assert counts(shop, "copy") == WHOLE


def test_a_downstream_table_can_be_rebuilt_from_expired_days(expired):
    expired.query("copy", "select n from daily@", strategy="window")
    expired.run(NOW)
    expired.cli("rebuild", "copy", now=NOW)
    assert counts(expired, "copy") == WHOLE


def test_a_clock_set_back_removes_nothing(expired):
    expired.run("2024-03-04")
    assert counts(expired) == WHOLE


def test_rebuild_with_the_clock_set_back_cannot_drop_expired_days(expired):
    expired.cli("rebuild", "daily", now="2024-03-02", code=1)
    assert counts(expired) == WHOLE


def test_a_backfill_over_an_unwatched_source_is_held_by_a_purge_too(shop):
    shop.config(sources={"orders": {"time": "at_", "watch": "off"}})
    shop.run(NOW)
    shop.sql(purge("2024-03-06") + SPARING_THE_OLDEST)
    backfill(shop, code=None)
    assert counts(shop) == WHOLE


@pytest.mark.not_on("bigquery", "trino", reason="edits the table `reads`")
def test_a_changed_hash_function_does_not_let_a_purge_through(shop):
    shop.run(NOW)
    shop.sql(
        purge("2024-03-06") + SPARING_THE_OLDEST,
        "update _tidemark.reads set method = replace(method, 'hash ', 'hash 9'), hash = hash / 2",
    )
    shop.run(NOW, code=1)
    shop.run(NOW, code=1)
    assert counts(shop) == WHOLE


def test_a_day_is_not_redone_when_one_of_its_two_sources_has_expired(shop):
    shop.sql("create table visits as select * from orders")
    shop.config(sources={"orders": {"time": "at_"}, "visits": {"time": "at_"}})
    sql = "select count(*) as n from visits@ join orders@ using (at_)"
    shop.query("daily", sql, strategy="window")
    shop.run(NOW)
    shop.sql(purge("2024-03-03 12:00"), "insert into visits values ('2024-03-02 01:00', 1)")
    shop.run(NOW)
    assert counts(shop) == WHOLE


def test_a_source_newly_joined_does_not_zero_the_days_that_it_has_lost(shop):
    shop.sql("create table visits as select * from orders")
    shop.config(sources={"orders": {"time": "at_"}, "visits": {"time": "at_"}})
    shop.query("visitors", "select count(*) as n from visits@", strategy="window")
    shop.run(NOW)
    shop.sql("delete from visits where at_ < '2024-03-03 12:00'")
    shop.query("daily", f"{COUNT} join visits@ using (at_)", strategy="window", start="2024-03-01")
    shop.cli("backfill", "daily", "--stale", now=NOW)
    assert counts(shop) == WHOLE


def test_a_source_that_expires_is_safe_beside_one_read_whole(shop):
    shop.sql("create table visits as select * from orders")
    shop.config(sources={"orders": {"time": "at_"}, "visits": {"time": "at_"}})
    sql = "select count(*) as n from visits@ where at_ in (select at_ from orders where at_ < @end)"
    shop.query("daily", sql, strategy="window")
    shop.run(NOW)
    shop.sql(purge("2024-03-03 12:00"))
    shop.run(NOW)
    shop.cli("backfill", "daily", "--stale", now=NOW)
    assert counts(shop) == WHOLE


def test_a_slow_purge_that_spares_one_old_order_is_held_across_days_without_orders(shop):
    shop.sql("delete from orders where extract(day from at_) in (3, 6, 9)")
    shop.run(NOW)
    for day in (2, 3, 5, 6, 8, 9):
        shop.sql(purge(f"2024-03-{day:02}") + SPARING_THE_OLDEST)
        shop.run(NOW, code=None)
    assert [counts(shop)[day] for day in (4, 5, 7, 8)] == [4, 4, 4, 4]


def test_a_purge_that_takes_a_little_of_a_period_each_time_is_held_in_the_end(shop):
    shop.run(NOW)
    for step in range(1, 17):
        shop.sql(purge(datetime(2024, 3, 1) + step * timedelta(hours=6)) + SPARING_THE_OLDEST)
        result = shop.run(NOW, code=None)
    assert (result.code, counts(shop)[4]) == (1, 4)
