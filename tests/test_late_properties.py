"""Whatever happens to a source, the tables equal what Python computes from its rows."""

import os
import sys
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from harness.project import SHARED_DATA
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

# For a longer hunt: LATE_EXAMPLES=200, with pytest's --hypothesis-seed.
EXAMPLES = int(os.environ.get("LATE_EXAMPLES", "3"))

# The clocks go forward on the fourth day.
ZONE = ZoneInfo("America/New_York")
FIRST_DAY = date(2024, 3, 7)
BEGINNING = datetime.combine(FIRST_DAY, time(), ZONE).astimezone(UTC)
DAY = timedelta(days=1)
FROZEN = {"expired", "held", "gap", "missing"}

SUMS = "select k, count(*) as n, sum(v) as v from events@ group by k"
CARRIED = """select k, sum(n) as n, sum(v) as v
    from (select k, n, v from @previous union all select k, 1, v from events@) as parts
    group by k"""
NOTHING = "select cast(null as text) as k, 0 as n, 0 as v where false"

KEYS = st.sampled_from(["a", "b", None])
VALUES = st.integers(-9, 9)
PICKS = st.integers(0, 1000)


def local_day(instant):
    return instant.astimezone(ZONE).date()


def literal(value):
    return "null" if value is None else f"'{value}'"


def add_up(parts):
    """Sums (key, rows, value) triples by key."""
    sums = {}
    for key, rows, value in parts:
        old = sums.get(key, (0, 0))
        sums[key] = (old[0] + rows, old[1] + value)
    return sums


def merge(all_sums):
    return add_up((key, *pair) for sums in all_sums for key, pair in sums.items())


def day_states(status):
    return {
        date.fromisoformat(run["from"][:10]) + n * DAY: run["state"]
        for run in status["periods"]
        for n in range(run["periods"])
        if run["from"] is not None
    }


class Warehouse(RuleBasedStateMachine):
    def __init__(self, project):
        super().__init__()
        self.project = project
        self.now = BEGINNING + timedelta(days=6, hours=3)
        self.rows = {}
        self.serial = 0
        self.unsent = ["create table events (id int, at_ timestamptz, k text, v int)"]
        # What each query last took from each day, which is what a frozen day must keep.
        self.taken = {"daily": {}, "rolling": {}, "totals": {}}
        self.carried = {}
        self.earliest = None
        self.has_lost_its_beginning = False
        self.is_checked = True

        project.config(timezone=ZONE.key, sources={"events": {"time": "at_"}})
        start = str(FIRST_DAY)
        adding = {"strategy": "accumulate", "key": "k", "start": start}
        project.query("daily", SUMS, strategy="window", start=start)
        project.query("rolling", SUMS, strategy="window", start=start, reach=2, lookback=0)
        project.query("totals", SUMS, combine={"n": "sum", "v": "sum"}, **adding)
        project.query("carried", CARRIED, base=NOTHING, **adding)
        project.query(
            "paired",
            "select k, sum(n) as n, sum(v) as v from daily@ group by k",
            strategy="window",
            start=start,
            reach=1,
        )

    def moment(self, pick):
        hours = (self.now - BEGINNING) // timedelta(hours=1)
        return BEGINNING + timedelta(hours=pick * 7 % hours)

    def put(self, number, row):
        at, key, value = self.rows[number] = row
        self.unsent.append(f"insert into events values ({number}, '{at}', {literal(key)}, {value})")
        self.is_checked = False

    def note_loss(self, at):
        # BigQuery's look takes any loss for expiry in a period that reads the oldest partition.
        if self.project.engine == "bigquery":
            self.has_lost_its_beginning |= at.date() <= FIRST_DAY + 3 * DAY

    def remove(self, numbers):
        for number in numbers:
            self.note_loss(self.rows.pop(number)[0])
            self.unsent.append(f"delete from events where id = {number}")
        self.is_checked = False

    def pick(self, pick):
        # The first row is left to `purge`, or most histories would be about expiry alone.
        numbers = [number for number in self.rows if number > 0]
        return [numbers[pick % len(numbers)]] if numbers else []

    @initialize(rows=st.lists(st.tuples(PICKS, KEYS, VALUES), max_size=4))
    def fill(self, rows):
        self.put(0, (BEGINNING, "a", 1))
        self.insert([(pick, "b", pick) for pick in range(1, 20, 2)] + rows)
        self.run()

    @rule(rows=st.lists(st.tuples(PICKS, KEYS, VALUES), min_size=1, max_size=4))
    def insert(self, rows):
        for pick, key, value in rows:
            self.serial += 1
            self.put(self.serial, (self.moment(pick), key, value))

    @rule(pick=PICKS, key=KEYS, value=VALUES, move_to=st.none() | PICKS)
    def update(self, pick, key, value, move_to):
        for number in self.pick(pick):
            at = self.rows[number][0]
            if move_to is not None:
                self.note_loss(at)
                at = self.moment(move_to)
            self.rows[number] = (at, key, value)
            self.unsent.append(
                f"update events set at_ = '{at}', k = {literal(key)}, v = {value}"
                f" where id = {number}"
            )
            self.is_checked = False

    @rule(pick=PICKS)
    def delete(self, pick):
        self.remove(self.pick(pick))

    @rule(pick=PICKS, days=st.integers(1, 4))
    def delete_days(self, pick, days):
        first = local_day(self.moment(pick))
        doomed = [first + n * DAY for n in range(days)]
        self.remove([n for n, row in self.rows.items() if n and local_day(row[0]) in doomed])

    @rule(hours=st.integers(-60, 60))
    def purge(self, hours):
        self.remove([n for n, row in self.rows.items() if row[0] < BEGINNING + hours * DAY / 24])

    @rule(hours=st.integers(1, 100))
    def jump(self, hours):
        self.now += timedelta(hours=hours)
        self.is_checked = False

    @rule(hours=st.integers(1, 30))
    def tick(self, hours):
        self.jump(hours)
        self.run()

    @rule()
    def run(self):
        self.project.sql("begin", *self.unsent, "commit")
        self.unsent, self.is_checked = [], True
        earliest = min((row[0] for row in self.rows.values()), default=self.now)
        self.has_lost_its_beginning |= self.earliest is not None and earliest > self.earliest
        self.earliest = earliest

        result = self.project.run(self.now.isoformat(), code=None)
        status = self.project.cli("status", "--json", now=self.now.isoformat())
        states = {query["name"]: day_states(query) for query in status.json["queries"]}
        seen = {state for days in states.values() for state in days.values()}
        assert result.code == ("held" in seen), result.text
        assert self.has_lost_its_beginning or not seen & {"expired", "gap"}
        assert "held" in seen or "missing" not in seen

        stored = self.read_tables()
        for name, reach in [("daily", 0), ("rolling", 2), ("totals", 0)]:
            assert list(states[name]) == self.closed_days()
            for day, state in states[name].items():
                if state not in FROZEN:
                    self.taken[name][day] = self.source(day - reach * DAY, day)
        for name in ("daily", "rolling"):
            assert stored[name] == {day: sums for day, sums in self.taken[name].items() if sums}
        assert stored["totals"].get(None, {}) == merge(self.taken["totals"].values())
        self.check_carried(stored["carried"].get(None, {}), states["carried"], result["carried"])
        if result["paired"]["status"] != "blocked":
            self.check_paired(stored, states["paired"])

    def check_carried(self, stored, states, outcome):
        is_stuck = any("totals are kept" in note for note in outcome["notes"])
        is_stuck |= "held" in states.values() and "late" in states.values()
        for day, state in states.items():
            if state not in FROZEN and not (is_stuck and state == "late"):
                self.carried[day] = self.source(day, day)
        assert stored == merge(self.carried.values())

    def check_paired(self, stored, states):
        for day, state in states.items():
            expected = merge(stored["daily"].get(day - n * DAY, {}) for n in (0, 1))
            assert state == "missing" or stored["paired"].get(day, {}) == expected, day

    def closed_days(self):
        return [FIRST_DAY + n * DAY for n in range((local_day(self.now) - FIRST_DAY).days)]

    def source(self, first, last):
        rows = self.rows.values()
        return add_up((key, 1, value) for at, key, value in rows if first <= local_day(at) <= last)

    def read_tables(self):
        periods = dict.fromkeys(["daily", "rolling", "paired"], "period")
        periods |= dict.fromkeys(["totals", "carried"], "cast(null as date)")
        selects = [f"select '{name}', {by}, k, n, v from {name}" for name, by in periods.items()]
        stored = {name: {} for name in periods}
        for name, day, key, rows, value in self.project.sql(" union all ".join(selects)):
            assert key not in stored[name].setdefault(day, {})
            stored[name][day][key] = (rows, value)
        return stored

    def teardown(self):
        if not self.is_checked and sys.exception() is None:
            self.run()


def test_tables_follow_any_mix_of_changes_clock_jumps_and_runs(new_project, engine, request):
    is_seeded = request.config.getoption("--hypothesis-seed") is not None
    run_state_machine_as_test(
        lambda: Warehouse(new_project(engine)),
        settings=settings(max_examples=EXAMPLES, stateful_step_count=16, derandomize=not is_seeded),
    )


def test_flights_that_are_reported_on_landing_and_some_weeks_later(duck):
    flights = SHARED_DATA / "nycflights13" / "flights.parquet"
    if not flights.exists():
        pytest.skip(f"the nycflights13 data is not at {flights}")

    # A cancelled flight never lands, so it is reported a day on. One flight in 97 is weeks late.
    duck.sql(
        f"""create table flown as
            select time_hour, month, day, origin, carrier, distance, time_hour
              + to_minutes(cast(minute + coalesce(dep_delay + air_time, 1440) as bigint))
              + to_days(cast(case when flight % 97 = 0 then 14 + flight % 21 else 0 end as int))
              as reported
            from '{flights}'""",
        "create table flights as from flown limit 0",
    )
    duck.config(timezone="America/New_York", sources={"flights": {"time": "time_hour"}})
    duck.query(
        "daily",
        "select origin, count(*) as n from flights@ group by origin",
        strategy="window",
        period_column="date",
    )
    duck.query("monthly", "select sum(n) as n from daily@", strategy="window", every="month")
    duck.query(
        "miles",
        "select carrier, sum(distance) as miles from flights@ group by carrier",
        strategy="accumulate",
        key="carrier",
        combine={"miles": "sum"},
    )

    since, repairs = "2000-01-01", Counter()
    for day in ["01-02", "01-03", "03-10", "03-11", "04-01", "11-03", "11-04", "12-31", None]:
        today = date.fromisoformat(f"2013-{day}" if day else "2014-03-01")
        now = datetime.combine(today, time(0, 30), ZONE).isoformat()
        duck.sql(
            f"insert into flights from flown where reported > '{since}' and reported <= '{now}'"
        )
        repairs.update(step["why"] for step in duck.run(now)["daily"]["steps"])
        since = now

        # The data's own `month` and `day` are New York's, so they check the periods.
        closed = f"from flights where make_date(2013, month, day) < '{today}'"
        assert duck.rows("daily", "month(date), day(date), origin, n") == duck.sql(
            f"select month, day, origin, count(*) {closed} group by all order by all"
        )
        assert duck.rows("miles") == duck.sql(
            f"select carrier, sum(distance) {closed} group by all order by all"
        )

    assert repairs["repair"] > 50
    assert duck.sql("select sum(n) from monthly") == [(336_776,)]
    assert duck.sql("select count(*) from daily") == [(1_095,)]
    miles = dict(duck.rows("miles"))
    assert (sum(miles.values()), miles["UA"], miles["DL"]) == (350_217_607, 89_705_524, 59_507_317)
    duck.cli("verify", now=now)
