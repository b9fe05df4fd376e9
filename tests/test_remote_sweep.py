"""The kill sweep on engines whose writes are separate requests. Each day's run is killed after
one more of its writes. The same project, undisturbed on DuckDB, says what is right."""

import itertools
from datetime import timedelta

import pytest
from harness.june import june
from harness.proxy import kill_after

WRITE = r"^(?!select|show|explain)"
TOTALS = "select customer, sum(amount) as spend from orders@ group by customer"
CARRIED = """
    select customer, sum(spend) as spend from (
      select customer, spend from @previous union all select customer, amount from orders@
    ) as parts group by customer
"""
ALL_TIME = "select customer, sum(amount) as spend from orders group by customer"
KEYED = {"key": ["customer"]}
CORE = ["window", "accumulate"]
QUERIES = {
    "replace": (ALL_TIME, {"strategy": "replace"}),
    "append": (TOTALS, {"strategy": "append"}),
    "window": (TOTALS, {"strategy": "window", "lookback": 0}),
    "accumulate": (TOTALS, {"strategy": "accumulate", "combine": {"spend": "sum"}} | KEYED),
    "carry": (CARRIED, {"strategy": "accumulate", "start": "2024-06-01", "base": TOTALS} | KEYED),
    "snapshot": (ALL_TIME, {"strategy": "snapshot"}),
    "merge": (TOTALS, {"strategy": "merge"} | KEYED),
    "history": (ALL_TIME, {"strategy": "history"} | KEYED),
}


@pytest.mark.parametrize("engine", ["bigquery", "trino"])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.core] * (name in CORE)) for name in QUERIES]
)
def test_a_run_killed_after_any_write_needs_no_help(project, duck, name):
    sql, header = QUERIES[name]
    for each in (project, duck):
        each.sql(
            "create table orders (ts timestamptz, customer text, amount bigint)",
            "insert into orders values ('2024-05-20 12:00:00+00', 'a', 1)",
        )
        each.config(sources={"orders": {"time": "ts"}})
        each.query("result", sql, **{"start": "2024-06-01"} | header)
        each.run(june(2))

    for at in itertools.count(1):
        today = june(2) + timedelta(at)
        arrivals = [(today - timedelta(1), "null"), (today - timedelta(2), "'a'")]
        values = ", ".join(f"('{day} 12:00:00+00', {who}, {at})" for day, who in arrivals)
        before = duck.rows("result")
        for each in (project, duck):
            each.sql(f"insert into orders values {values}")
        duck.run(today)

        project.proxy.reset()
        rule = project.proxy.on(kill_after, sql=WRITE, at=at)
        project.cli("run", now=today, code=None)
        killed, last = rule.fired, project.proxy.statements[-1]
        project.proxy.reset()
        assert project.rows("result") in (before, duck.rows("result")), last
        project.run(today)
        assert project.rows("result") == duck.rows("result"), last
        if not killed:
            break
    assert at > 2
