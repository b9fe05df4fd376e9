"""`cron`: when it fires, with croniter as the oracle, and what a run does about it."""

import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter

COUNT = "select count(*) as n, @run_time as meant from events@"
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def hourly_events(project, first="2024-05-25", last="2024-07-05"):
    project.sql(
        f"create table events as select ts from generate_series(timestamptz '{first} 00:30:00',"
        f" timestamptz '{last} 00:30:00', interval '1 hour') as t(ts)"
    )
    project.config(sources={"events": {"time": "ts"}})


def next_due(project, now, name="q"):
    return datetime.fromisoformat(project.status(now, name)["next_due"])


def firings(project, cron, start, end, zone="UTC"):
    """The times in (start, end] at which a query with this schedule runs."""
    header = {"cron": f'"{cron}"', "start": start, "timezone": zone}
    project.query("q", "select @run_time as meant", strategy="append", **header)
    project.run(end)
    return [time for (time,) in project.rows("q", "meant")]


def random_field(rng, least, most, names=()):
    def spell(value):
        return names[value - least].upper() if names and rng.random() < 0.3 else str(value)

    def item():
        low, high = sorted(rng.sample(range(least, most + 1), 2))
        span = f"{spell(low)}-{spell(high)}"
        return rng.choice([spell(low), spell(high), span, f"{span}/{rng.randint(2, 5)}"])

    return rng.choice(["*", "*", f"*/{rng.randint(2, 6)}", item(), f"{item()},{item()}"])


def random_cron(rng):
    while True:
        days, weekdays = random_field(rng, 1, 28), random_field(rng, 0, 6, WEEKDAYS)
        fields = [random_field(rng, 0, 59), random_field(rng, 0, 23), days]
        fields += [random_field(rng, 1, 12, MONTHS), weekdays]
        # Crons disagree on a list that happens to name every weekday.
        if weekdays == "*" or croniter.expand(" ".join(fields))[0][4] not in (["*"], [*range(7)]):
            return " ".join(fields)


def test_firings_match_croniter(duck):
    rng = random.Random(6)
    crons = [random_cron(rng) for _ in range(250)]
    crons += ["0 0 L * *", "0 0 29 2 *", "15 3 31 * *", "0 9 * * mon#2", "0 0 * * 7", "@weekly"]
    for number, cron in enumerate(crons):
        duck.query(f"q{number}", "select 1 as n", cron=f'"{cron}"')

    for _ in range(8):
        now = utc("2023-01-01") + timedelta(minutes=rng.randrange(3 * 365 * 1440), seconds=30)
        found = {q["name"]: q for q in duck.cli("status", "--json", now=now).json["queries"]}
        for number, cron in enumerate(crons):
            status, back = found[f"q{number}"], croniter(cron, now)
            owed = status["periods"][-1]
            times = [status["next_due"], owed["to"], owed["from"]]
            expected = [croniter(cron, now).get_next(datetime)]
            expected += [back.get_prev(datetime), back.get_prev(datetime)]
            assert [datetime.fromisoformat(time) for time in times] == expected, (cron, now)


def local_firings(cron, zone, start, end, hourly):
    """Watches the zone's clock, minute by minute."""
    margin = timedelta(days=2)
    clock = croniter(cron, (start - margin).replace(tzinfo=None))
    readings = set()
    while (reading := clock.get_next(datetime)) < (end + margin).replace(tzinfo=None):
        readings.add(reading)

    times, minute = [], timedelta(minutes=1)
    latest = start.astimezone(zone).replace(tzinfo=None)
    for step in range(1, (end - start) // minute + 1):
        now = (start + step * minute).astimezone(zone).replace(tzinfo=None)
        passed = {latest + n * minute for n in range(1, (now - latest) // minute + 1)}
        if readings & ({now} if hourly else passed):
            times.append(start + step * minute)
        latest = max(latest, now)
    return times


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/New_York", "2024-03-10"),
        ("America/New_York", "2024-11-03"),
        ("Australia/Lord_Howe", "2024-04-06"),
        ("Australia/Lord_Howe", "2024-10-05"),
        ("America/Santiago", "2024-04-07"),
        ("America/Santiago", "2024-09-08"),
    ],
)
def test_firings_across_a_clock_change_leave_no_row_out(duck, zone, day):
    crons = ["30 2 * * *", "0 0 * * *", "*/20 0-3,23 * * *", "45 1,2 * * *", "*/20 * * * *"]
    crons += ["15 * * * *"]
    start, end = utc(day) - timedelta(days=1), utc(day) + timedelta(days=2)
    hourly_events(duck, start.date() - timedelta(days=2), end.date())
    for number, cron in enumerate(crons):
        header = {"cron": f'"{cron}"', "timezone": zone, "start": start.isoformat()}
        duck.query(f"q{number}", COUNT, strategy="window", **header)

    duck.run(end)

    for number, cron in enumerate(crons):
        expected = local_firings(cron, ZoneInfo(zone), start, end, cron.split()[1] == "*")
        rows = duck.rows(f"q{number}", "meant, n")
        assert [time for time, _ in rows] == expected, cron
        ((events,),) = duck.sql(
            f"select count(*) from events where ts >= '{expected[0]}' and ts < '{expected[-1]}'"
        )
        assert sum(n for _, n in rows[1:]) == events, cron


def test_office_hours_in_paris_resume_an_hour_later_in_winter(duck):
    last = "2023-10-28T21:00:00+02:00"
    times = firings(duck, "0 7-21 * * *", last, "2023-10-30T00:00:00Z", "Europe/Paris")

    assert times == [utc("2023-10-29 06:00") + timedelta(hours=n) for n in range(15)]
    assert next_due(duck, last) == utc("2023-10-29 06:00")


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2023-10-28 12:00", "2023-10-30 12:00Z", ["2023-10-29 00:30", "2023-10-30 01:30"]),
        ("2024-03-30 12:00", "2024-04-01 12:00Z", ["2024-03-31 01:00", "2024-04-01 00:30"]),
    ],
)
def test_half_past_two_fires_once_on_each_changeover_day(duck, start, end, expected):
    assert firings(duck, "30 2 * * *", start, end, "Europe/Paris") == [*map(utc, expected)]


@pytest.mark.parametrize(
    ("cron", "days"),
    [
        ("0 5 1-7 * 0", [1, 2, 3, 4, 5, 6, 7, 9, 16, 23, 30]),
        ("first sunday of month 05:00", [2]),
        ("1st, 3rd Monday of June 05:00", [3, 17]),
        ("last fri of month 05:00", [28]),
        ("0 5 * * 5L", [28]),
        ("0 5 * * sat-sun", [1, 2, 8, 9, 15, 16, 22, 23, 29, 30]),
        ("15,30,31 of month 05:00", [15, 30]),
        ("every tue of may,jun 05:00", [4, 11, 18, 25]),
        ("every 240 hours from 2024-05-24 05:00", [3, 13, 23]),
    ],
)
def test_days_in_june(duck, cron, days):
    times = firings(duck, cron, "2024-06-01", "2024-07-01")
    assert times == [utc(f"2024-06-{day:02} 05:00") for day in days]


def test_the_schedule_grammar_agrees_with_cron(duck):
    pairs = {
        "every 15 mins": "*/15 * * * *",
        "every 6 hours synchronized": "0 */6 * * *",
        "every 2 hours from 10:00 to 14:00": "0 10,12,14 * * *",
        "every 3 hours from 22:30 to 04:30": "30 22,1,4 * * *",
        "every hour on mon,tue,wed,thu,fri": "0 * * * 1-5",
        "every day 09:00": "0 9 * * *",
        "every saturday": "0 0 * * 6",
        "1 of quarter 00:00": "0 0 1 1,4,7,10 *",
    }
    for number, phrase in enumerate(pairs):
        duck.query(
            f"q{number}", "select 1 as n", strategy="append", cron=phrase, start="2024-06-01"
        )
    now = utc("2024-10-05 14:01")

    found = duck.cli("status", "--json", now=now)

    for number, cron in enumerate(pairs.values()):
        status, clock = found[f"q{number}"], croniter(cron, utc("2024-06-01"))
        count = 0
        while (due := clock.get_next(datetime)) <= now:
            count += 1
        assert datetime.fromisoformat(status["next_due"]) == due, cron
        assert status["counts"]["missing"] == count, cron


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("0 0 30 2 *", "never fires"),
        ("31 of apr,jun 00:00", "never fires"),
        ("0 0 * * * *", "five fields, not 6"),
        ("60 * * * *", "the minute cannot be `60`"),
        ("*/0 * * * *", "the minute cannot be `*/0`"),
        ("0 0 * * funday", "the day of the week cannot be `funday`"),
        ("0 0 1, * *", "five fields, not 4"),
        ("@reboot", "names no times"),
        ("every 0 minutes", "an interval is a whole number"),
        ("every 7 hours synchronized", "must divide 24 hours"),
        ("every day 25:00", "found `25:00`"),
        ("every day 09:00 UTC", "found `utc`"),
        ("first day of month 00:00", "1 of month"),
        ("1," * 600 + "1 * * * *", "over 1000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_schedule_is_refused_with_its_line(duck, cron, cause):
    duck.query("q", "select 1 as n", strategy="append", cron=f'"{cron}"')
    text = duck.cli("status", code=2).stderr
    assert "queries/q.sql:3" in text and cause in text and "fix:" in text


def test_with_every_periods_fall_due_only_at_a_firing(project):
    hourly_events(project)
    header = {"every": "day", "cron": "30 6 * * mon-fri", "start": "2024-06-06"}
    project.query("q", COUNT, strategy="window", delay="1 hour", **header)
    friday, monday = utc("2024-06-07 06:30"), utc("2024-06-10 06:30")

    project.run(friday)
    project.run("2024-06-10 06:29")

    assert project.rows("q") == [(date(2024, 6, 6), 24, friday)]
    assert project.status("2024-06-10 06:29", "q")["state"] == "ok"
    assert next_due(project, friday) == next_due(project, "2024-06-10 06:29") == monday

    project.run("2024-06-10 09:00", "--due-only")

    assert project.rows("q")[1:] == [(date(2024, 6, day), 24, monday) for day in (7, 8, 9)]


def test_periods_between_firings_are_repaired_reached_and_read_downstream(project):
    hourly_events(project)
    header = {"strategy": "window", "lookback": 0, "start": "2024-06-03 09:00"}
    project.query("shifts", COUNT, cron="0 9,17 * * *", **header)
    project.query("rolling", COUNT, cron="0 9,17 * * *", reach=1, **header)
    project.query("days", "select sum(n) as n from shifts@", cron="every day 09:00", **header)
    project.run("2024-06-05 09:00")
    project.sql("insert into events values (timestamptz '2024-06-03 17:00:00')")

    repair = project.run("2024-06-05 10:00")

    assert repair["shifts"]["periods"] == 1
    assert [n for _, n in project.rows("shifts", "period, n")] == [8, 17, 8, 16]
    assert [n for _, n in project.rows("rolling", "period, n")] == [24, 25, 25, 24]
    assert project.rows("days") == [(utc("2024-06-03 09:00"), 25), (utc("2024-06-04 09:00"), 24)]
    project.cli("verify", now="2024-06-05 10:00")

    project.query("days", "select sum(n) as n from shifts@", strategy="window")
    assert "do not nest" in project.cli("plan", code=2).stderr


@pytest.mark.parametrize(("every", "code"), [("30 minutes", 0), ("hour", 2), ("day", 2)])
def test_upstream_periods_must_nest_between_the_firings(duck, every, code):
    duck.query("up", "select 1 as n", strategy="append", every=every)
    duck.query("q", "select * from up@", strategy="window", cron="30 5 * * *")
    assert ("do not nest" in duck.cli("status", code=code).stderr) == bool(code)


def test_firings_at_midnight_give_dates(duck):
    duck.sql("create table events as select date '2024-06-01' + n::int as ts from range(20) t(n)")
    duck.config(sources={"events": {"time": "ts"}})
    duck.query("q", COUNT, strategy="window", cron="0 0 * * mon,thu", start="2024-06-03")

    duck.run("2024-06-10")

    assert duck.rows("q", "period, n") == [(date(2024, 6, 3), 3), (date(2024, 6, 6), 4)]


def test_a_new_spelling_is_the_same_schedule_but_a_new_time_is_not(duck):
    firings(duck, "0 5 * * *", "2024-06-01 05:00", "2024-06-03 06:00")

    assert len(firings(duck, "every day 05:00", "2024-06-01 05:00", "2024-06-04 06:00")) == 3

    duck.query("q", "select @run_time as meant", strategy="append", cron="0 6 * * *")
    assert "`cron` changed" in duck.run("2024-06-05 07:00", code=1).text


def test_a_snapshot_is_taken_at_its_firing_and_a_missed_one_is_a_gap(duck):
    duck.query("q", "select @run_time as meant", strategy="snapshot", cron="0 9,17 * * *")
    for now in ["2024-06-03 09:05", "2024-06-03 12:00", "2024-06-04 17:00"]:
        duck.run(now)

    assert duck.rows("q", "meant") == [(utc("2024-06-03 09:00"),), (utc("2024-06-04 17:00"),)]
    gaps = duck.cli("gaps", "q", "--json", now="2024-06-04 18:00").json["gaps"]
    assert [gap["missed"] for gap in gaps] == [2]
    assert "2024-06" in duck.cli("gaps", "q", now="2024-06-04 18:00").stdout


def test_a_snapshot_with_every_waits_for_a_firing_within_its_own_period(duck):
    header = {"every": "day", "cron": "0 9 * * mon-fri", "start": "2024-06-07"}
    duck.query("q", "select @run_time as meant", strategy="snapshot", **header)
    for now in ["2024-06-07 09:00", "2024-06-08 12:00", "2024-06-10 08:59", "2024-06-10 09:30"]:
        duck.run(now)

    assert duck.rows("q", "period, meant") == [
        (date(2024, 6, day), utc(f"2024-06-{day:02} 09:00")) for day in (7, 10)
    ]
    assert next_due(duck, "2024-06-07 10:00") == utc("2024-06-10 09:00")


@pytest.mark.parametrize("strategy", ["window", "replace"])
def test_an_open_period_is_built_once_for_each_firing(duck, strategy):
    hourly_events(duck)
    header = {"every": "day", "cron": "0 */6 * * *", "start": "2024-06-03", "partial": "true"}
    duck.query("q", COUNT, strategy=strategy, **header)
    times = ["06:00", "07:00", "12:10", "12:20"]

    built = [duck.run(f"2024-06-03 {time}")["q"]["periods"] for time in times]

    assert built == [1, 0, 1, 0]
    assert next_due(duck, "2024-06-03 12:20") == utc("2024-06-03 18:00")


def test_a_sync_copies_only_once_it_has_fired(duck):
    duck.sql("create table src as select 1 as id")
    duck.query("q", "select id from src", strategy="sync", cursor="id", cron="0 5 * * *")
    duck.run("2024-06-03 05:00")
    duck.sql("insert into src values (2)")

    duck.run("2024-06-04 04:59")
    assert duck.rows("q") == [(1,)]
    assert next_due(duck, "2024-06-04 04:59") == utc("2024-06-04 05:00")

    duck.run("2024-06-04 05:00")
    assert duck.rows("q") == [(1,), (2,)]
