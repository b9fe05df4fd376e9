"""However periods are batched, the tables equal what each period gives alone."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from hypothesis import example, given, settings
from hypothesis import strategies as st

# The days from here on hold a clock change in both zones that have them.
FIRST = date(2024, 3, 1)
ZONES = ["UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"]
LENGTH = 48
SLOT = timedelta(minutes=15)

# Rows fall on quarter hours or just before them, which is where periods meet.
events = st.lists(
    st.tuples(st.integers(-96, LENGTH * 96), st.booleans(), st.sampled_from("ab")),
    min_size=30,
    max_size=120,
)
runs = st.tuples(st.just("run"), st.integers(0, 12), st.just(0))
backfills = st.tuples(st.just("backfill"), st.integers(0, LENGTH), st.integers(1, LENGTH))
actions = st.lists(runs | backfills, min_size=2, max_size=5)


def expected_tables(rows, zone, days):
    amounts = defaultdict(list)
    for ts, kind, amount in rows:
        amounts[ts.astimezone(ZoneInfo(zone)).date()].append((kind, amount))

    def total(day, kinds="ab"):
        return sum(amount for kind, amount in amounts[day] if kind in kinds)

    return {
        "by_kind": [(d, k, total(d, k)) for d in sorted(days) for k in "ab" if total(d, k)],
        "rolling": [(d, sum(total(d - timedelta(n)) for n in range(3))) for d in sorted(days)],
        "downstream": [(d, total(d)) for d in sorted(days)],
    }


@settings(max_examples=6)
@given(zone=st.sampled_from(ZONES), events=events, actions=actions)
@example(
    zone="America/New_York",
    events=[(n * 16, n % 2 == 0, "ab"[n % 3 == 0]) for n in range(LENGTH * 6, -1, -1)],
    actions=[("run", 2, 0), ("backfill", 20, 25), ("run", 1, 0), ("backfill", 1, 12)],
)
def test_any_mix_of_runs_skipped_days_and_backfills(new_project, engine, zone, events, actions):
    project = new_project(engine)
    origin = datetime.combine(FIRST, time(), UTC)
    rows = [
        (origin + slot * SLOT - timedelta(microseconds=early), kind, n + 1)
        for n, (slot, early, kind) in enumerate(events)
    ]
    project.sql(
        "create table events (ts timestamptz, kind text, amount int)",
        "insert into events values " + ", ".join(f"('{t}', '{k}', {a})" for t, k, a in rows),
    )
    project.config(timezone=zone, sources={"events": {"time": "ts"}})
    by_kind = "select kind, sum(amount) as amount from events@ group by kind"
    total = "select coalesce(sum(amount), 0) as amount from {}@"
    project.query("by_kind", by_kind, strategy="window", start=str(FIRST))
    project.query("rolling", total.format("events"), strategy="window", start=str(FIRST), reach=2)
    project.query("downstream", total.format("by_kind"), strategy="append", start=str(FIRST))

    today, built = 1, set()
    for command, number, length in [*actions, ("run", 1, 0)]:
        if command == "run":
            today += number
            span, flags = range(today), []
        else:
            span = range(number, number + length)
            today = max(today, span.stop)
            ends = [str(FIRST + timedelta(n)) for n in (span.start, span.stop)]
            flags = ["by_kind", "rolling", "downstream", "--from", ends[0], "--to", ends[1]]
        project.cli(command, *flags, now=FIRST + timedelta(today))

        built |= {FIRST + timedelta(n) for n in span}
        expected = expected_tables(rows, zone, built)
        assert {table: project.rows(table) for table in expected} == expected
