"""A backfill batches periods, yet must mean what running each one alone means."""

import random
import re
import signal
import subprocess
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from harness.faults import fault, statements

PLAIN = "ts >= @start and ts < @end"

# Every cut table has an alias, which keeps the oracle's rewriting trivial.
SHAPES = {
    "rows": "select * from events@ e",
    "grouped": "select kind, count(*) as n, sum(amount) as s from events@ e group by kind",
    "ungrouped": """select count(*) as n, count(distinct kind) as kinds, sum(amount) as s,
        count(*) filter (where amount > 50) as big, min(ts) as t, bool_or(amount > 90) as top,
        string_agg(kind, ',' order by id) as list,
        percentile_disc(0.5) within group (order by amount) as middle from events@ e""",
    "arithmetic_on_no_rows": """select count(*) + 1 as n, coalesce(sum(amount), -1) as s,
        case when count(*) = 0 then 'quiet' else 'busy' end as mood, 7 as seven from events@ e""",
    "ungrouped_ordered": "select sum(amount) as s from events@ e order by s",
    "ungrouped_distinct": "select distinct sum(amount) as s from events@ e",
    "distinct_of_ungrouped": "select distinct s from (select sum(amount) as s from events@ e) as t",
    "having_no_rows": "select count(*) as n from events@ e having count(*) = 0",
    "having": "select kind, sum(amount) as s from events@ e group by kind having count(*) > 1",
    "having_alone": "select 1 as one from events@ e having true order by 1",
    "empty_group_list": "select count(*) as n from events@ e group by ()",
    "count_of_a_count": """select count(*) as n, max(c) as c
        from (select count(*) as c from events@ e) as t where c < 3""",
    "two_counts": """select a.n as events, b.n as refunds
        from (select count(*) as n from events@ e) a, (select count(*) as n from refunds@ r) b""",
    "joined_to_a_count": """select k.kind, c.n from kinds k
        left join (select count(*) as n from events@ e) as c on c.n < k.weight""",
    "two_cuts": "select e.id, r.id as refund from events@ e join refunds@ r using (kind)",
    "left_join": """select e.kind, count(r.id) as n from events@ e
        left join refunds@ r on r.kind = e.kind group by e.kind""",
    "dimension_first": """select k.kind, count(e.id) as n from kinds k
        left join events@ e on e.kind = k.kind group by k.kind""",
    "constant_under_left_join": """select k.kind, t.one from kinds k
        left join (select distinct kind, 1 as one from events@ e) as t on t.kind = k.kind""",
    "right_join": "select k.kind, e.id from events@ e right join kinds k on k.kind = e.kind",
    "full_join": "select e.id, r.id as refund from events@ e full join refunds@ r using (kind)",
    "not_exists": """select kind from kinds k
        where not exists (select 1 from events@ e where e.kind = k.kind)""",
    "scalar_subquery": """select id from events@ e
        where amount > (select avg(amount) from events@ x)""",
    "cut_and_whole": """select count(*) as n from events@ e
        join events w on w.kind = e.kind and w.id < e.id""",
    "cte_read_twice": """with t as (select kind, sum(amount) as s from events@ e group by kind),
        total as (select count(*) as kinds, sum(s) as s from t)
        select t.kind, total.s - t.s as rest, kinds from total left join t on true""",
    "cte_of_a_dimension": """with k as (select kind, rank() over (order by weight) as r from kinds)
        select k.r, count(e.id) as n from k left join events@ e using (kind) group by k.r""",
    "window_functions": """select id, row_number() over (order by id) as r, count(*) over () as n,
        lag(amount) over (partition by kind order by id) as before,
        sum(amount) over (order by id) as running from events@ e""",
    "window_over_no_rows": "select count(*) as n, sum(count(*)) over () as s from events@ e",
    "distinct_rows": "select distinct kind from events@ e order by kind",
    "distinct_on": "select distinct on (kind) kind, id from events@ e order by kind, id",
    "top_two": "select id from events@ e order by amount desc, id limit 2",
    "union_of_cuts": "select kind from events@ e union select kind from refunds@ r",
    "except_cut": "select kind from kinds except select kind from events@ e",
    "rolled_up": "select kind, count(*) as n from events@ e group by rollup (kind)",
    "parameters_selected": """select @start as s, @end as e, @start_date as sd, @end_date as ed,
        count(*) as n from events@ x""",
    "parameters_in_where": "select id from events@ e where ts < @start + interval '6 hours'",
    "parameter_grouped_by": "select @start_date as d, count(*) as n from events@ e group by 1",
    "parameter_aggregated": "select max(@start_date) as d, count(*) as n from events@ e",
    "parameter_in_aggregate": """select count(*) filter (where ts < @end - interval '6 hours') as n,
        sum(case when extract(day from @start_date) > 15 then 1 else 0 end) as late
        from events@ e""",
    "parameter_in_having": """select count(*) as n from events@ e
        having count(*) < extract(day from @start_date)""",
    "parameter_under_left_join": """select e.id, t.d from events@ e
        left join (select kind, @start_date as d from refunds@ r) as t using (kind)""",
    "parameter_in_join": """select e.id, r.id as refund from events@ e
        left join refunds@ r on r.kind = e.kind and r.ts < @start + interval '12 hours'""",
    "parameters_alone": "select @start_date as d, @end as e",
    "plain": f"select count(*) as n, sum(amount) as s from events where {PLAIN}",
    "plain_dates": "select id from events where ts >= @start_date and ts < @end_date",
    "plain_cast": "select id from events where cast(ts as date) = @start_date",
    "plain_between": "select id from events where ts between @start and @end",
    "plain_or": f"select id from events where {PLAIN} or amount = 1",
    "plain_widened": "select id from events where ts >= @start - interval '30 hours' and ts < @end",
    "plain_to_date": "select count(*) as n from events where ts < @end",
    "plain_after_window": f"""select id, r
        from (select *, row_number() over (order by id) as r from events) as t where {PLAIN}""",
    "plain_self_join": """select a.id, count(b.id) as n from events a
        left join events b on b.kind = a.kind and b.ts < a.ts
        where a.ts >= @start and a.ts < @end group by a.id""",
    "plain_columns_renamed": f"""select count(*) as n from events as e (id, happened)
        join refunds r using (kind) where {PLAIN}""",
    "reach_count": "select count(*) as n, min(ts) as t from events@ e",
    "reach_own_day": "select count(*) filter (where ts >= @start) as n from events@ e",
    "reach_plain": f"select count(*) as n from events where {PLAIN}",
}

DUCKDB_SHAPES = {
    "approximate": "select approx_count_distinct(kind) as n from events@ e",
    "statistics": """select median(amount) as m, arg_max(id, amount * 1000 + id) as a,
        round(stddev_pop(amount), 6) as s, count() as n from events@ e""",
    "anti_join": "select e.id from events@ e anti join refunds@ r on r.kind = e.kind",
    "plain_anti_join": f"select id from refunds anti join events using (amount) where {PLAIN}",
    "plain_semi_join": f"select id from refunds semi join events using (amount) where {PLAIN}",
    "plain_rowid": f"select rowid as r from events where {PLAIN}",
    "asof_join": """select e.id, r.ts from events@ e
        asof join refunds@ r on r.kind = e.kind and e.ts >= r.ts""",
    "qualified": """select id from events@ e
        qualify row_number() over (partition by kind order by id) = 1""",
    "from_first": "from events@ e select kind, count(*) as n group by all",
    "parameter_group_by_all": "select @start_date as d, count(*) as n from events@ e group by all",
    "constant_group_by_all": """select 'web' as channel, sum(amount) as s from events@ e
        group by all order by all""",
    "alias_reused": "select count(*) as n, n + 1 as m from events@ e",
    "pivoted": """pivot (select kind, amount from events@ e) on kind in ('a', 'b')
        using sum(amount)""",
}

# In New York these days include the one of 23 hours.
DAYS = [date(2024, 3, 1) + timedelta(n) for n in range(22)]
EMPTY_DAYS = {DAYS[2], DAYS[12], DAYS[13], DAYS[14], DAYS[-1]}


def midnight(day, zone):
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def fill_sources(project, zone, order):
    chance = random.Random(1)
    for table, most in [("events", 6), ("refunds", 2)]:
        times = []
        for day in [DAYS[0] - timedelta(2), DAYS[0] - timedelta(1), *DAYS]:
            start, end = midnight(day, zone), midnight(day + timedelta(1), zone)
            moments = [start, end - timedelta(microseconds=1)]
            moments += [start + timedelta(minutes=chance.randrange(1, 1380)) for _ in range(5)]
            if table == "refunds" or day not in EMPTY_DAYS:
                times += chance.sample(moments, chance.randint(table == "events", most))
        kinds = ["'a'", "'b'", "'c'", "null"]
        rows = [
            f"({n}, '{ts}', {chance.choice(kinds)}, {chance.randrange(1, 100)})"
            for n, ts in enumerate(sorted(times))
        ]
        if order == "shuffled":
            chance.shuffle(rows)
        project.sql(
            f"create table {table} (id int, ts timestamptz, kind text, amount int)",
            f"insert into {table} values {', '.join(rows)}",
        )
    project.sql(
        "create table kinds (kind text, weight int)",
        "insert into kinds values ('a', 1), ('b', 3), ('z', 5)",
    )
    project.config(timezone=zone, sources={"events": {"time": "ts"}, "refunds": {"time": "ts"}})


def for_one_day(sql, day, zone, reach):
    """The SQL that a person would write for that day."""
    start, end = midnight(day, zone), midnight(day + timedelta(1), zone)
    bounds = f"ts >= '{midnight(day - timedelta(reach), zone)}' and ts < '{end}'"
    literals = {
        "start": f"timestamptz '{start}'",
        "end": f"timestamptz '{end}'",
        "start_date": f"date '{day}'",
        "end_date": f"date '{day + timedelta(1)}'",
    }
    sql = re.sub(r"(\w+)@ ", rf"(select * from \1 where {bounds}) ", sql)
    return re.sub(r"@(\w+)", lambda match: literals[match[1]], sql)


@pytest.mark.parametrize(
    ("engine", "zone", "order"),
    [
        ("duckdb", "UTC", "sorted"),
        ("duckdb", "America/New_York", "shuffled"),
        ("postgres", "America/New_York", "shuffled"),
    ],
)
def test_every_shape_of_sql_gives_what_each_day_gives_alone(project, zone, order):
    shapes = SHAPES | (DUCKDB_SHAPES if project.engine == "duckdb" else {})
    reach = {name: 2 * name.startswith("reach") for name in shapes}
    fill_sources(project, zone, order)
    for name, sql in shapes.items():
        project.query(f"q_{name}", sql, strategy="window", start=str(DAYS[0]), reach=reach[name])

    names = [f"q_{name}" for name in shapes]
    project.cli("backfill", *names, "--from", str(DAYS[0]), now="2024-03-23 12:00")

    wrong = {}
    with closing(project.database.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute(f"set timezone = '{zone}'")
        for name, sql in shapes.items():
            built = defaultdict(Counter)
            cursor.execute(f"select * from q_{name}")
            for day, *row in cursor.fetchall():
                built[day][tuple(row)] += 1
            assert built and set(built) <= set(DAYS), name
            for day in DAYS:
                cursor.execute(for_one_day(sql, day, zone, reach[name]))
                if (alone := Counter(cursor.fetchall())) != built[day]:
                    wrong[name] = f"{day}: {list(built[day])}, but alone {list(alone)}"
    assert not wrong, "\n".join(f"{name} on {how}" for name, how in wrong.items())


def test_a_pivot_whose_columns_grow_lines_up_by_name(duck):
    duck.sql(
        "create table events as select timestamptz '2024-01-01' + to_days(n::int) as ts, kind, n"
        " from range(4) as t(n), (values ('a'), ('b')) as k(kind) where kind = 'b' or n >= 2"
    )
    duck.config(sources={"events": {"time": "ts"}})
    duck.query(
        "wide", "pivot (select kind, n from events@) on kind using max(n)", strategy="window"
    )

    duck.cli("backfill", "wide", "--from", "2024-01-01", now="2024-01-05")

    assert duck.rows("wide", "day(period), a, b") == [
        (1, None, 0),
        (2, None, 1),
        (3, 2, 2),
        (4, 3, 3),
    ]


FIRST = date(2024, 1, 1)
LENGTH = 80
NOW = FIRST + timedelta(LENGTH)
BACKFILL = ("backfill", "daily", "--json", "--from", str(FIRST), "--to", str(NOW))
QUEUED = "select 1 from pg_locks where not granted"
COMMIT = "insert into _tidemark.runs"


def numbered_days(project, sql="select sum(n) as n from events@"):
    """Day N of the source has one row, which holds N. The rows are out of order."""
    project.sql(
        "create table events as select timestamptz '2024-01-01 12:00:00Z' + n * interval '1 day'"
        f" as ts, cast(n as int) as n from generate_series(0, {LENGTH}) as t(n)"
        " order by n * 37 % 11"
    )
    project.config(sources={"events": {"time": "ts"}})
    project.query("daily", sql, strategy="window", start=str(FIRST))


def numbered(days, times=1):
    return [(FIRST + timedelta(n), n * times) for n in days]


@pytest.mark.core
def test_a_backfill_redoes_its_range_and_nothing_else(project):
    numbered_days(project)
    project.run("2024-01-07")
    project.query("daily", "select sum(n) * 10 as n from events@", strategy="window")

    project.cli("backfill", "daily", "--from", "2024-01-03", "--to", "2024-01-05", now="2024-01-07")

    assert project.rows("daily") == numbered([0, 1]) + numbered([2, 3], 10) + numbered([4, 5])


@pytest.mark.not_on("bigquery", "trino", reason="so few periods make one chunk")
def test_a_killed_backfill_keeps_its_chunks_and_resumes_after_them(project):
    numbered_days(project)
    project.run(NOW)
    project.query("daily", "select sum(n) * 10 as n from events@", strategy="window")

    project.cli(*BACKFILL, now=NOW, env=fault("kill", 2, COMMIT), code=-signal.SIGKILL)

    (chunk,) = [run for run in project.log() if run["command"] == "backfill"]
    done = chunk["periods"]
    assert 0 < done < LENGTH
    assert project.rows("daily") == numbered(range(done), 10) + numbered(range(done, LENGTH))
    assert "a backfill is unfinished" in project.cli("status", now=NOW).stdout

    assert project.cli(*BACKFILL, now=NOW)["daily"]["periods"] == LENGTH - done
    assert project.rows("daily") == numbered(range(LENGTH), 10)
    assert project.status(NOW, "daily")["backfill"] is None


@pytest.mark.not_on("bigquery", "trino", reason="so few periods make one chunk")
def test_a_backfill_starts_over_if_its_sql_changed_since_it_was_killed(project):
    numbered_days(project)
    project.cli(*BACKFILL, now=NOW, env=fault("kill", 2, COMMIT), code=-signal.SIGKILL)
    project.query("daily", "select sum(n) * 10 as n from events@", strategy="window")

    project.cli(*BACKFILL, now=NOW)

    assert project.rows("daily") == numbered(range(LENGTH), 10)


@pytest.mark.not_on("bigquery", "trino", reason="so few periods make one chunk")
def test_a_live_run_gets_its_turn_between_chunks(project):
    numbered_days(project)
    # The backfill stands still inside its first chunk for as long as its input is open.
    pause = fault("!echo paused >&2; cat", 1, COMMIT)

    with project.start(
        *BACKFILL, now=NOW + timedelta(1), env=pause, stdin=subprocess.PIPE
    ) as backfill:
        assert backfill.stderr.readline() == "paused\n"
        with project.start("run", now=NOW + timedelta(1)) as live:
            notice = live.stderr.readline()
            while project.engine == "postgres" and live.poll() is None and not project.sql(QUEUED):
                pass
            backfill.communicate()
            live.communicate()

    assert "waiting" in notice
    assert (backfill.returncode, live.returncode) == (0, 0)
    commands = [run["command"] for run in project.log()]
    assert (commands[0], commands[1], commands[-1]) == ("backfill", "run", "backfill")
    assert project.rows("daily") == numbered(range(LENGTH + 1))


def test_a_failing_period_is_named_and_the_others_are_built(project):
    numbered_days(
        project, "select cast(case when n = 13 then 'x' else '' end || n as int) as n from events@"
    )

    error = project.cli(*BACKFILL, now=NOW, code=1)["daily"]["error"]

    assert "period 2024-01-14" in error["message"]
    assert project.rows("daily") == numbered(n for n in range(LENGTH) if n != 13)
    assert project.status(NOW, "daily")["counts"]["failed"] == 1

    project.sql("update events set n = 0 where n = 13")
    assert project.cli(*BACKFILL, now=NOW)["daily"]["periods"] == 1
    assert project.rows("daily")[13] == (date(2024, 1, 14), 0)


@pytest.mark.parametrize(
    "sql",
    [
        "select sum(n) as n from events@",
        f"select sum(n) as n from events where {PLAIN}",
        "select n from events@ order by n limit 1",
    ],
    ids=["cut", "plain", "not_correlatable"],
)
@pytest.mark.not_on("bigquery", "trino", reason="counts scans into temporary tables")
def test_a_source_that_cannot_be_pruned_is_not_scanned_for_each_period(project, sql):
    numbered_days(project, sql)
    # An engine can skip nothing by a computed column.
    project.sql(
        "alter table events rename to stored",
        "create view events as select cast(cast(ts as text) as timestamptz) as ts, n from stored",
    )

    sent = statements(project, *BACKFILL, now=NOW)

    chunks = sum(COMMIT in statement for statement in sent)
    builds = [statement for statement in sent if re.match("create temp|insert into", statement)]
    scans = len(re.findall(r'from "?events\b', " ".join(builds)))
    assert 1 <= scans <= chunks <= 4
    assert project.rows("daily") == numbered(range(LENGTH))
