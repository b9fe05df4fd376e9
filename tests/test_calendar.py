"""Periods follow the local calendar. Python's zoneinfo is the oracle."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

COUNT = "select count(*) as n from events@"
HOUR = timedelta(hours=1)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def ticks(project, first, last, minutes=60, zone="UTC"):
    """Makes a source with a row every so many minutes, both ends included. Returns their times."""
    project.sql(
        f"create table events as select ts from generate_series(timestamptz '{first}',"
        f" timestamptz '{last}', interval '{minutes} minutes') as t(ts)"
    )
    project.config(timezone=zone, sources={"events": {"time": "ts"}})
    step = timedelta(minutes=minutes)
    return [utc(first) + n * step for n in range((utc(last) - utc(first)) // step + 1)]


def per_day(times, zone):
    return Counter(moment.astimezone(ZoneInfo(zone)).date() for moment in times)


def states(status):
    return [(run["state"], run["from"][:10], run["to"][:10]) for run in status["periods"]]


@pytest.mark.core
def test_hours_add_up_to_days_of_23_and_25_hours(project):
    hours = ticks(project, "2024-01-01 05:00", "2025-01-01 04:00", zone="America/New_York")
    project.query("hourly", COUNT, strategy="window", every="hour")
    project.query("daily", "select sum(n) as n from hourly@", strategy="window")

    project.run("2025-01-01")

    assert project.rows("hourly") == [(hour, 1) for hour in hours]
    daily = dict(project.rows("daily"))
    assert (daily[date(2024, 3, 10)], daily[date(2024, 11, 3)]) == (23, 25)
    assert daily == per_day(hours, "America/New_York")
    assert states(project.status("2025-01-01", "hourly")) == [("built", "2024-01-01", "2025-01-01")]


@pytest.mark.core
def test_a_row_on_a_boundary_belongs_to_the_later_period(project):
    project.sql(
        "create table events (ts timestamptz)",
        "insert into events values ('2024-05-01 00:00'), ('2024-05-01 12:00'),"
        " ('2024-05-01 23:59:59.999999'), ('2024-05-02 00:00')",
    )
    project.config(sources={"events": {"time": "ts"}})
    project.query("by_day", COUNT, strategy="append")
    project.query("at_once", COUNT, strategy="append")

    project.run("2024-05-02", "by_day")
    project.run("2024-05-03", "by_day")
    project.cli("backfill", "at_once", "--from", "2024-05-01", now="2024-05-03")

    expected = [(date(2024, 5, 1), 3), (date(2024, 5, 2), 1)]
    assert project.rows("by_day") == project.rows("at_once") == expected


@pytest.mark.core
def test_failed_and_missed_days_are_caught_up_once_with_their_own_dates(project):
    project.sql("create table divisor as select 1 as d")
    sql = "select @start_date as covers, @run_date as ran, cast(1 / d as int) as one from divisor"
    project.query("daily", sql, strategy="append", start="2024-06-01")
    project.run("2024-06-02")
    project.sql("update divisor set d = 0")
    project.run("2024-06-03", code=1)
    project.sql("update divisor set d = 1")

    assert states(project.status("2024-06-07", "daily")) == [
        ("built", "2024-06-01", "2024-06-02"),
        ("failed", "2024-06-02", "2024-06-03"),
        ("missing", "2024-06-03", "2024-06-07"),
    ]
    assert project.run("2024-06-07")["daily"]["periods"] == 5
    assert project.run("2024-06-07")["daily"]["periods"] == 0
    assert project.rows("daily") == [
        (date(2024, 6, day), date(2024, 6, day), date(2024, 6, day + 1), 1) for day in range(1, 7)
    ]


@pytest.mark.parametrize("strategy", ["append", "window"])
@pytest.mark.core
def test_a_partial_period_is_finished_once_it_closes(project, strategy):
    ticks(project, "2024-06-01 00:00", "2024-06-01 11:00")
    project.query("daily", COUNT, strategy=strategy, partial=True, end="2024-06-02")

    project.run("2024-06-01 12:00")
    assert project.rows("daily") == [(date(2024, 6, 1), 12)]
    assert project.status("2024-06-01 12:00", "daily")["counts"]["partial"] == 1

    project.sql("insert into events select ts + interval '12 hours' from events")
    assert [step["why"] for step in project.run("2024-06-02")["daily"]["steps"]] == ["finish"]
    assert project.rows("daily") == [(date(2024, 6, 1), 24)]
    assert project.run("2024-06-02")["daily"]["periods"] == 0


@pytest.mark.core
def test_downstream_waits_out_an_upstream_delay_and_stores_no_zero(project):
    ticks(project, "2024-06-01 00:00", "2024-06-02 23:00")
    project.query("up", COUNT, strategy="window", delay="6 hours")
    project.query("down", "select coalesce(sum(n), 0) as n from up@", strategy="append")
    project.run("2024-06-02 06:00")

    for now in ["2024-06-03 00:05", "2024-06-03 05:59:59"]:
        down = project.run(now)["down"]
        assert down["status"] == "waiting"
        assert "`up`" in down["notes"][0]
    assert project.rows("down") == [(date(2024, 6, 1), 24)]

    project.run("2024-06-03 06:00")
    assert project.rows("down") == [(date(2024, 6, 1), 24), (date(2024, 6, 2), 24)]


def test_start_and_end_bound_the_periods(project):
    ticks(project, "2024-06-02 00:00", "2024-06-09 23:00")
    project.query("bounded", COUNT, strategy="append", start="2024-06-03", end="2024-06-05")
    project.query("from_source", COUNT, strategy="append")
    project.query("no_source", "select @start_date as d", strategy="append")
    project.query("future", COUNT, strategy="append", start="2024-07-01")

    assert project.run("2024-06-06 23:59:59")["future"]["periods"] == 0

    def days(table):
        return [day.day for (day,) in project.rows(table, "period")]

    assert (days("bounded"), days("from_source"), days("no_source")) == ([3, 4], [2, 3, 4, 5], [5])


def test_long_periods_follow_the_calendar_over_a_leap_year(project):
    zone = "Europe/Paris"
    times = ticks(project, "2023-12-30 00:00", "2025-01-01 00:00", minutes=60, zone=zone)
    project.config(week_start="sunday")
    firsts = {
        "week": lambda day: day - timedelta(day.isoweekday() % 7),
        "month": lambda day: day.replace(day=1),
        "quarter": lambda day: date(day.year, (day.month - 1) // 3 * 3 + 1, 1),
        "year": lambda day: date(day.year, 1, 1),
    }
    for every in firsts:
        project.query(f"by_{every}", COUNT, strategy="window", every=every)

    project.run("2025-01-01")

    for every, first in firsts.items():
        expected = Counter(first(day) for day in per_day(times, zone).elements())
        del expected[first(date(2025, 1, 1))]
        assert dict(project.rows(f"by_{every}")) == expected, every


ODD_DAYS = {
    "Australia/Lord_Howe": "2024-04-07",  # clocks go back half an hour
    "America/Havana": "2024-11-03",  # midnight happens twice
    "America/Sao_Paulo": "2018-11-04",  # midnight never happens
    "America/Santiago": "2024-04-07",  # the day's last hour repeats
    "Pacific/Apia": "2011-12-30",  # the whole day never happens
    "America/St_Johns": "2024-03-10",
    "Asia/Kathmandu": "2024-02-29",
}


def test_days_in_odd_zones_hold_the_rows_of_their_local_date(project):
    step = timedelta(minutes=15)
    times = {utc(day) + n * step for day in ODD_DAYS.values() for n in range(-1200, 1200)}
    project.sql(
        "create table events as select distinct cast(d as timestamptz) + n * interval '15 minutes'"
        f" as ts from unnest(array{list(ODD_DAYS.values())}) as a(d),"
        " generate_series(-1200, 1199) as b(n)"
    )
    project.config(sources={"events": {"time": "ts"}})
    spans = {}
    # A few days are read one by one, and many in one pass.
    for n, (zone, day) in enumerate(ODD_DAYS.items()):
        for width in (2, 10):
            start, end = (date.fromisoformat(day) + timedelta(d) for d in (-width, width))
            spans[f"q{n}_{width}"] = (zone, start, end)
            header = {"timezone": zone, "start": str(start), "end": str(end)}
            project.query(f"q{n}_{width}", COUNT, strategy="window", **header)

    project.run("2025-01-01")

    counts = {zone: per_day(times, zone) for zone in ODD_DAYS}
    for name, (zone, start, end) in spans.items():
        expected = {day: n for day, n in counts[zone].items() if start <= day < end}
        assert dict(project.rows(name)) == expected, zone


@pytest.mark.parametrize(
    ("zone", "every", "minutes"),
    [("Asia/Kathmandu", "hour", 60), ("America/St_Johns", "15 minutes", 15)],
)
def test_short_periods_begin_by_the_local_clock(project, zone, every, minutes):
    times = ticks(project, "2024-11-03 00:15", "2024-11-03 10:10", minutes=5, zone=zone)
    project.query("short", COUNT, strategy="append", every=every)

    project.run("2024-11-03T10:15Z")

    assert dict(project.rows("short")) == Counter(
        moment - timedelta(minutes=moment.astimezone(ZoneInfo(zone)).minute % minutes)
        for moment in times
    )


@pytest.mark.not_on("bigquery", "trino", reason="its AT TIME ZONE gives an instant")
def test_dates_are_local_and_zoneless_times_are_in_their_declared_zone(project):
    zone = "America/New_York"
    times = ticks(project, "2024-10-25 04:00", "2024-11-15 04:00", zone=zone)
    project.sql(
        f"create table dated as select cast(ts at time zone '{zone}' as date) as t from events",
        f"create table local_clock as select ts at time zone '{zone}' as t from events",
        "create table utc_clock as select ts at time zone 'UTC' as t from events",
        "create table paris_clock as select ts at time zone 'Europe/Paris' as t from events",
    )
    sources = {
        "dated": {"time": "t"},
        "local_clock": {"time": "t", "timezone": zone},
        "utc_clock": {"time": "t", "timezone": "UTC"},
        "paris_clock": {"time": "t", "timezone": "Europe/Paris"},
    }
    project.config(sources=sources)
    for name in sources:
        project.query(f"of_{name}", f"select count(*) as n from {name}@", strategy="append")

    project.run("2024-10-28")
    project.run("2024-11-15")

    for name in sources:
        assert dict(project.rows(f"of_{name}")) == per_day(times, zone), name


def test_a_zoneless_column_is_utc_only_in_a_utc_project(project):
    project.sql("create table events as select timestamp '2024-06-01 23:30:00' as ts")
    project.query("daily", COUNT, strategy="append")

    project.config(timezone="Asia/Tokyo", sources={"events": {"time": "ts"}})
    error = project.run("2024-06-02", code=2)["daily"]["error"]
    assert "has no time zone" in error["message"]
    assert "timezone:" in error["fix"]

    project.config(timezone="UTC")
    project.run("2024-06-02")
    assert project.rows("daily") == [(date(2024, 6, 1), 1)]


def test_period_parameters_are_local_across_a_clock_change(project):
    project.config(timezone="America/New_York")
    sql = "select @start a, @end b, @run_time c, @start_date d, @end_date e, @run_date f"
    project.query("daily", sql, strategy="append", start="2024-03-10", end="2024-03-11", delay="2h")

    project.run("2024-08-01")

    start, end = utc("2024-03-10 05:00"), utc("2024-03-11 04:00")
    tenth, eleventh = date(2024, 3, 10), date(2024, 3, 11)
    assert project.rows("daily") == [(tenth, start, end, end + 2 * HOUR, tenth, eleventh, eleventh)]


def test_reach_and_parameters_count_real_hours_through_a_repeated_one(project):
    zone = ZoneInfo("America/New_York")
    hours = ticks(project, "2024-11-02 20:00", "2024-11-03 19:00", zone=zone.key)
    sql = "select @end as until, @start_date as day, min(ts) as earliest from events@"
    project.query("rolling", sql, strategy="window", every="hour", reach=2)

    project.run(hours[-1] + HOUR)

    assert project.rows("rolling") == [
        (hour, hour + HOUR, hour.astimezone(zone).date(), max(hour - 2 * HOUR, hours[0]))
        for hour in hours
    ]
