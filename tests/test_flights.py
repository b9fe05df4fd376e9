"""A real year of flights from New York, whose own calendar columns check the periods."""

import itertools
import random
from datetime import date, timedelta

import pytest
from harness.project import SHARED_DATA

FLIGHTS = SHARED_DATA / "nycflights13" / "flights.parquet"
pytestmark = pytest.mark.skipif(not FLIGHTS.exists(), reason="the nycflights13 data is absent")

MEASURES = """count(*) as flights, count(*) - count(dep_time) as cancelled, sum(distance) as miles,
    sum(distance) filter (where carrier = 'UA') as ua,
    sum(distance) filter (where carrier = 'DL') as dl"""


@pytest.fixture
def flights(duck):
    duck.config(
        timezone="America/New_York",
        sources={"flights": {"file": str(FLIGHTS), "time": "time_hour"}},
    )
    sql = f"select origin, {MEASURES} from flights@ group by origin"
    duck.query("daily", sql, strategy="window", start="2013-01-01", period_column="day")
    return duck


def assert_matches_the_data(project):
    assert project.rows("daily") == project.sql(
        f"select make_date(year::int, month::int, day::int), origin, {MEASURES}"
        f" from '{FLIGHTS}' group by all order by all"
    )
    totals = "count(*), sum(flights), sum(cancelled), sum(miles), sum(ua), sum(dl)"
    assert project.rows("daily", totals) == [
        (1_095, 336_776, 8_255, 350_217_607, 89_705_524, 59_507_317)
    ]
    per_day = dict(project.sql("select strftime(day, '%m-%d'), sum(flights) from daily group by 1"))
    assert [per_day[day] for day in ("01-01", "03-10", "11-03", "12-31")] == [842, 908, 902, 776]


def test_a_year_as_one_backfill(flights):
    flights.cli("backfill", "daily", "--from", "2013-01-01", "--to", "2014-01-01", now="2014-01-01")

    assert_matches_the_data(flights)


def test_a_year_of_daily_runs_with_outages(flights):
    chance = random.Random(2013)
    day, last = date(2013, 1, 1), date(2014, 1, 1)

    while day < last:
        day = min(day + timedelta(chance.choice([1] * 60 + [2, 2, 3, 9])), last)
        flights.run(f"{day} 00:05")

    assert_matches_the_data(flights)


@pytest.mark.skipif("not config.option.trino_worker", reason="needs --trino-worker")
def test_a_trino_cluster_builds_the_same_tables(flights, trino):
    """The rows go in as literals, since the test server reads no files."""
    columns = "epoch(time_hour)::bigint, origin, carrier, coalesce(dep_time, -1), distance::int"
    rows = flights.sql(f"select concat_ws(',', {columns}) from '{FLIGHTS}' order by time_hour")
    trino.native(
        "create table flights (time_hour timestamp(6) with time zone, origin varchar, carrier"
        " varchar, dep_time integer, distance integer)"
        " with (partitioning = array['month(time_hour)'])"
    )
    for batch in itertools.batched(rows, 30_000, strict=False):
        trino.native(
            "insert into flights select from_unixtime(cast(f[1] as bigint)), f[2], f[3],"
            " nullif(cast(f[4] as integer), -1), cast(f[5] as integer)"
            " from (select split(line, ',')"
            f" as f from unnest(split('{';'.join(row for (row,) in batch)}', ';')) as t(line))"
        )
    trino.config(timezone="America/New_York", sources={"flights": {"time": "time_hour"}})
    daily = f"select origin, {MEASURES} from flights@ group by origin"
    totals = "select origin, sum(miles) as miles from daily@ group by origin"
    monthly = "select carrier, count(distinct origin) as airports from flights@ group by 1"
    for project in (flights, trino):
        project.native_query(
            "daily", daily, strategy="window", start="2013-01-01", period_column="day"
        )
        project.native_query(
            "totals", totals, strategy="accumulate", key=["origin"], combine={"miles": "sum"}
        )
        project.native_query(
            "monthly", monthly, strategy="append", every="month", start="2013-01-01"
        )
        project.run("2013-12-20")
        project.run("2014-01-01")

    assert_matches_the_data(flights)
    for table in ("daily", "totals", "monthly"):
        assert trino.rows(table) == flights.rows(table)
    trino.cli("verify", now="2014-01-01")
    assert trino.native("select count(*) from system.runtime.nodes where not coordinator") == [(1,)]
