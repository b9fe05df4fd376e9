"""`gaps`: missed loads of a table, a file or a query, and the source cycles that they cost."""

import os
import random
from datetime import date, timedelta
from itertools import pairwise

import pytest
from harness.project import SHARED_DATA

FIRST = date(2024, 1, 1)
LOADS = ["--table", "loads", "--column", "t"]
NEW_YORK = ["--timezone", "America/New_York"]

needs_data = pytest.mark.skipif(not SHARED_DATA.exists(), reason=f"{SHARED_DATA} is absent")


def day(number):
    return str(FIRST + timedelta(number))


def literal(value):
    return "null" if value is None else f"'{value}'"


def fill(project, kind, times=(), **groups):
    rows = [(None, t) for t in times] + [(g, t) for g, values in groups.items() for t in values]
    values = ", ".join(f"({literal(g)}, {literal(t)})" for g, t in rows)
    project.sql(f"create table loads (g text, t {kind})", f"insert into loads values {values}")


def gaps(project, *arguments, **options):
    return project.cli("gaps", "--json", *arguments, **options).json


def spans(report):
    return [(gap["after"], gap["before"], gap["missed"]) for gap in report["gaps"]]


def cycles(report):
    return report["cycles"], report["lost_min"], report["lost_max"]


def empty_cycles(loads, length, anchor):
    """Brute force: the cycles from the first load's to the last's that hold none."""
    seen = {(load - anchor) // length for load in loads}
    return sum(cycle not in seen for cycle in range(min(seen), max(seen)))


@pytest.mark.core
def test_gaps_come_longest_first_and_nothing_is_written(project):
    never = "infinity" if project.engine in ("duckdb", "postgres") else None
    fill(project, "date", [*map(day, [0, 2, 2, 3, 9, 11]), None, None, "9999-12-31", never])

    report = gaps(project, *LOADS)

    assert report["gaps"] == [
        {"after": day(3), "before": day(9), "missed": 5},
        {"after": day(0), "before": day(2), "missed": 1},
        {"after": day(9), "before": day(11), "missed": 1},
    ]
    assert (report["loads"], report["missed"], report["null_times"]) == (5, 7, 4)
    assert cycles(report) == (None, None, None)
    assert spans(gaps(project, *LOADS, "--from", day(3), "--to", day(11))) == [(day(3), day(9), 5)]
    text = project.cli("gaps", *LOADS).stdout
    assert "2024-01  ■ · ■ ■ · · · · · ■ · ■\n" in text and "4 rows without a time" in text
    assert not project.sql(
        "select 1 from information_schema.schemata where schema_name ~ '_tide.*'"
    )


@pytest.mark.parametrize("length", [1, 3, 7])
def test_cycles_agree_with_brute_force(project, length):
    rng = random.Random(length)
    groups = {f"g{n}": sorted(rng.sample(range(120), rng.randint(1, 30))) for n in range(25)}
    fill(project, "date", **{name: map(day, loads) for name, loads in groups.items()})
    flags = [*LOADS, "--by", "g", "--cycle", f"{length} days"]
    anchor = rng.randint(-200, 200)

    bounded, exact = gaps(project, *flags), gaps(project, *flags, "--anchor", day(anchor))

    assert [group["group"] for group in bounded["groups"]] == list(groups)
    for loads, bounds, count in zip(
        groups.values(), bounded["groups"], exact["groups"], strict=True
    ):
        each = [[empty_cycles(pair, length, a) for a in range(length)] for pair in pairwise(loads)]
        assert cycles(bounds)[1:] == (sum(map(min, each)), sum(map(max, each)))
        lost, kept = empty_cycles(loads, length, anchor), {(n - anchor) // length for n in loads}
        assert cycles(count) == (lost + len(kept), lost, lost)
    for key in ("cycles", "lost_min", "lost_max", "missed"):
        assert bounded[key] == sum(group[key] for group in bounded["groups"])
    assert sorted((gap["group"], gap["after"], gap["missed"]) for gap in exact["gaps"]) == sorted(
        (name, day(a), b - a - 1)
        for name, loads in groups.items()
        for a, b in pairwise(loads)
        if b > a + 1
    )


def test_months_and_weeks(duck):
    fill(duck, "date", ["2024-01-31", "2024-02-28", "2024-04-30"])

    assert spans(gaps(duck, *LOADS, "--every", "month")) == [("2024-02", "2024-04", 1)]
    assert spans(gaps(duck, *LOADS, "--every", "week"))[0] == ("2024-02-26", "2024-04-29", 8)
    assert cycles(gaps(duck, *LOADS, "--cycle", "month", "--anchor", "2023-12-31")) == (4, 2, 2)
    assert cycles(gaps(duck, *LOADS, "--cycle", "month", "--anchor", "2030-01-01")) == (4, 1, 1)


def test_periods_follow_the_local_calendar(project):
    times = ["2024-03-10 04:59", "2024-03-10 05:00", "2024-03-11 03:59", "2024-03-12 04:00"]
    fill(project, "timestamptz", times)

    assert gaps(project, *LOADS)["gaps"] == []
    assert spans(gaps(project, *LOADS, *NEW_YORK)) == [("2024-03-10", "2024-03-12", 1)]
    hourly = gaps(project, *LOADS, *NEW_YORK, "--every=hour", "--cycle=day", "--anchor=2024-01-01")
    assert spans(hourly)[1] == ("2024-03-10 00:00", "2024-03-10 23:00", 21)
    assert cycles(hourly) == (4, 1, 1)


def test_old_rows_follow_their_zones_old_offset(project):
    """Singapore was at +07:30 until 1982."""
    fill(project, "timestamptz", ["1975-06-01 16:10", "1975-06-01 16:40", "1975-06-03 16:40"])

    report = gaps(project, *LOADS, "--timezone", "Asia/Singapore")

    assert spans(report) == [("1975-06-02", "1975-06-04", 1)]


def test_a_column_without_a_zone_must_be_given_one(project):
    fill(project, "timestamp", [f"2024-11-03 0{hour}:30" for hour in range(4)])
    hourly = [*LOADS, *NEW_YORK, "--every", "hour"]

    assert "--column-timezone" in project.cli("gaps", *hourly, code=2).stderr
    report = gaps(project, *hourly, "--column-timezone", "America/New_York")
    assert (report["gaps"], report["loads"]) == ([], 4)
    project.config(timezone="America/New_York", sources={"loads": {"time": "t", "timezone": "UTC"}})
    assert gaps(project, "--table", "loads")["last"] == "2024-11-02"


def test_null_is_a_group_and_a_table_may_be_empty(project):
    fill(project, "date", [day(0), day(2)], a=[None])
    project.sql('create view "No rows" as select * from loads where false')

    report = gaps(project, *LOADS, "--by", "g")

    assert report["gaps"] == [{"after": day(0), "before": day(2), "missed": 1, "group": None}]
    assert [(g["group"], g["null_times"]) for g in report["groups"]] == [(None, 0), ("a", 1)]
    for flags in ([], ["--by", "g", "--cycle", "week"]):
        assert (
            "No loads" in project.cli("gaps", "--table", '"No rows"', "--column=t", *flags).stdout
        )


def test_files_and_urls_need_no_project(project):
    fill(project, "date", [day(0), day(3)])
    project.write("a.csv", f"t\n{day(0)}\n{day(3)}\n")
    project.write("b.jsonl", f'{{"t": "{day(0)}"}}\n{{"t": "{day(3)}"}}\n')
    project.config(sources={"feed": {"file": "a.csv", "time": "t"}})
    expected = [(day(0), day(3), 2)]

    assert spans(gaps(project, "--table", "feed")) == expected
    (project.folder / "tidemark.yaml").unlink()
    before = os.listdir(project.folder)
    for name in ("a.csv", "*.jsonl"):
        assert spans(gaps(project, "--table", name, "--column", "t")) == expected
    assert spans(gaps(project, *LOADS, "--connection", project.database.url)) == expected
    assert "--connection" in project.cli("gaps", *LOADS, code=2).stderr
    assert os.listdir(project.folder) == before


def test_a_snapshots_gaps_come_from_the_ledger(project):
    project.query("stock", "select 1 as n", strategy="snapshot", start=day(0))
    for number in (1, 9):
        project.run(f"{day(number)} 12:00")

    report = gaps(project, "stock", "--cycle", "3 days", now=f"{day(13)} 12:00")

    assert spans(report) == [(day(1), day(9), 7), (day(9), None, 3), (None, day(1), 1)]
    assert cycles(report) == (5, 1, 3)
    exact = gaps(project, "stock", "--cycle=3 days", "--anchor", day(0), now=f"{day(13)} 12:00")
    assert cycles(exact) == (5, 2, 2)


def test_an_empty_period_is_no_gap_and_queries_are_groups(project):
    fill(project, "date", [day(0), day(3)])
    project.config(sources={"loads": {"time": "t"}})
    project.query("daily", "select g from loads@", strategy="window", start=day(0))
    project.query("ended", "select g from loads@", strategy="append", start=day(0), end=day(6))
    project.query("whole", "select 1 as n")
    project.run(day(4))

    assert gaps(project, "daily", now=day(5))["gaps"] == []
    assert spans(gaps(project, "--table", "daily")) == [(day(0), day(3), 2)]
    assert gaps(project, now=day(9))["gaps"] == [
        {"after": day(3), "before": None, "missed": 4, "group": "daily"},
        {"after": day(3), "before": None, "missed": 2, "group": "ended"},
    ]
    assert "--table whole" in project.cli("gaps", "whole", code=2).stderr


def test_each_unit_of_for_each_is_a_group(project):
    project.query("ads", "select 1 as n", strategy="snapshot", for_each={"store": ["a", "b"]})
    project.run(day(0))
    project.run(day(1), "ads[store=a]")
    project.run(day(2))

    report = gaps(project, "ads", now=day(3))

    assert report["gaps"] == [
        {"after": day(0), "before": day(2), "missed": 1, "group": "ads[store=b]"}
    ]
    assert spans(gaps(project, "--table", "ads", "--by", "store")) == spans(report)


@pytest.mark.parametrize(
    ("every", "days", "flags"),
    [
        ("minute", 1, []),
        ("15 minutes", 3, []),
        ("hour", 700, []),
        ("day", 4000, []),
        ("week", 4000, []),
        ("quarter", 4000, []),
        ("hour", 700, ["--by", "g"]),
    ],
)
def test_the_picture_fits_a_screen(duck, every, days, flags):
    duck.sql(
        f"create table loads as select i % 90 as g, timestamp '{FIRST}'"
        f" + to_seconds(hash(i) % {days * 86400}) as t from range(900) r(i)"
    )

    text = duck.cli("gaps", *LOADS, "--every", every, *flags).stdout

    picture = text.split("\n\n")[-2].splitlines()
    assert "one mark" in picture[-1] and "\033" not in text
    assert len(picture) <= 50 and max(map(len, picture)) <= 90


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--table", "loads"], "give --column t"),
        (["--table", "loads", "--column", "tt"], "did you mean `t`?"),
        (["--table", "loads", "--column", "g"], "not a date or a timestamp"),
        (["--table", "loads; select 1"], "names neither a table"),
        ([*LOADS, "--by", "store"], "--by: `loads` has no column"),
        ([*LOADS, "--every", "hour"], "is a date"),
        ([*LOADS, "--every", "5 days"], "--every: "),
        ([*LOADS, "--cycle", "36 hours"], "whole number of loads"),
        ([*LOADS, "--cycle", "month"], "add --anchor"),
        ([*LOADS, "--anchor", day(0)], "--anchor needs --cycle"),
        ([*LOADS, "--cycle", "week", "--anchor", "soon"], "--anchor: "),
        ([*LOADS, "--timezone", "Mars"], "--timezone: "),
        ([*LOADS, "--connection", "duckdb:other.duckdb"], "does not exist"),
        ([*LOADS, "daily"], "both `daily` and --table"),
        (LOADS, "too many periods"),
        (["--by", "g"], "--by needs --table"),
    ],
)
def test_mistakes_come_with_a_fix(duck, arguments, words):
    fill(duck, "date", [day(0), "9000-01-01"])

    message = duck.cli("gaps", *arguments, code=2).stderr

    assert words in message and "fix: " in message


@needs_data
def test_the_load_dates(duck):
    path = SHARED_DATA / "load-dates.csv"

    report = gaps(duck, "--table", path, "--column", "load_date", "--cycle", "7 days")

    missed = [gap["missed"] for gap in report["gaps"]]
    assert [sum(m >= least for m in missed) for least in (1, 7, 13, 14)] == [57, 37, 6, 5]
    assert cycles(report) == (93, 6, 42)


@needs_data
def test_the_weather(duck):
    path = SHARED_DATA / "nycflights13" / "weather.csv"

    report = gaps(duck, "--table", path, "--column=time_hour", "--every=hour", "--by=origin")

    assert [(g["group"], g["gap_count"], g["missed"]) for g in report["groups"]] == [
        ("EWR", 17, 27),
        ("JFK", 14, 24),
        ("LGA", 14, 24),
    ]
