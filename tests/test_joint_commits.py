"""On DuckDB, small queries share a transaction and a slice of their source, and nothing shows it.

The oracle is the same project run one query at a time.
"""

import random
import shutil
from datetime import date, timedelta

import pytest
from harness.faults import fault, statements

SPEND = "select customer, sum(amount) as spend from orders@ group by customer"
SO_FAR = "select customer, sum(amount) as spend from orders group by customer"
CARRIED = """
    select customer, sum(spend) as spend
    from (select customer, spend from @previous union all select customer, amount from orders@)
    group by customer"""
QUERIES = {
    "appended": (SPEND, {"strategy": "append"}),
    "captured": (SO_FAR, {"strategy": "snapshot"}),
    "carried": (CARRIED, {"strategy": "accumulate", "key": "customer"}),
    "combined": (SPEND, {"strategy": "accumulate", "key": "customer", "combine": {"spend": "sum"}}),
    "copied": ("select * from orders@", {"strategy": "append"}),
    "counted": ("select count(*) as n from orders@", {"strategy": "window", "lookback": 2}),
    "largest": ("select max(id) as id from orders@", {"strategy": "window", "lookback": 2}),
    "merged": (
        "select customer, id from orders@",
        {"strategy": "merge", "key": "customer", "newest": "id"},
    ),
    "replaced": (SO_FAR, {}),
    "versioned": (SO_FAR, {"strategy": "history", "key": "customer"}),
    "viewed": (SO_FAR, {"strategy": "view"}),
    "windowed": (SPEND, {"strategy": "window", "lookback": 1}),
}
LEDGER = {
    "_tidemark.periods": "*",
    "_tidemark.reads": "*",
    "_tidemark.arrivals": "*",
    "_tidemark.failures": "query",
    "_tidemark.queries": "* exclude (revision, stamp, detail)",
}
FIRST_RUN, LATER_RUN = "2024-06-11", "2024-06-13"


def add_orders(project, kind, days, first_id):
    """They are in no order, so that the source does not prune by time."""
    chance = random.Random(first_id)
    orders = [
        (date(2024, 5, 31) + timedelta(chance.choice(days)), first_id + n, chance.choice("abc"), n)
        for n in range(200)
    ]
    if kind == "csv":
        lines = ["day,id,customer,amount", *(",".join(map(str, order)) for order in orders)]
        project.write(f"data/{first_id}.csv", "\n".join(lines))
        project.config(sources={"orders": {"time": "day", "file": "data/*.csv"}})
    else:
        values = ", ".join("('{}', {}, '{}', {})".format(*order) for order in orders)
        project.sql(
            "create table if not exists orders (day date, id int, customer text, amount int)",
            f"insert into orders values {values}",
        )
        project.config(sources={"orders": {"time": "day"}})


def run_each(project, now):
    for name in QUERIES:
        project.run(now, name)


def shop(project, kind="table"):
    """Built once, and then given two new days and some late orders."""
    add_orders(project, kind, range(1, 11), 0)
    for name, (sql, header) in QUERIES.items():
        project.query(name, sql, **header)
    project.run(FIRST_RUN)
    add_orders(project, kind, [4, 11, 12], 1000)
    return project


def state(project, names=QUERIES):
    tables = dict.fromkeys(names, "*") | LEDGER
    return {name: project.rows(name, columns) for name, columns in tables.items()}


def commits(sent):
    return sum(sql.startswith("insert into _tidemark.runs") for sql in sent)


@pytest.mark.parametrize("kind", ["table", "csv"])
def test_tables_and_ledger_equal_those_of_separate_runs(new_project, kind):
    together, apart = (new_project("duckdb") for _ in range(2))
    for project in together, apart:
        add_orders(project, kind, range(1, 11), 0)
        for name, (sql, header) in QUERIES.items():
            project.query(name, sql, **header)

    for now, days, first_id in [(FIRST_RUN, [4, 11, 12], 1000), (LATER_RUN, [2], 2000)]:
        sent = statements(together, "run", now=now)
        run_each(apart, now)

        assert commits(sent) < len(QUERIES)
        assert any("_tidemark_shared" in sql for sql in sent)
        assert state(together) == state(apart)
        for project in together, apart:
            add_orders(project, kind, days, first_id)
    together.run(LATER_RUN)
    together.cli("verify", "windowed", "combined", now=LATER_RUN)


@pytest.mark.parametrize(
    ("sql", "header", "cause"),
    [
        ("select cast(customer as int) as n from orders@", {}, "Conversion Error"),
        ("select customer from orders@", {"checks": {"unique": "customer"}}, "unique"),
    ],
)
def test_a_query_that_fails_takes_no_other_with_it(new_project, sql, header, cause):
    together, apart = (shop(new_project("duckdb")) for _ in range(2))
    together.query("broken", sql, strategy="append", **header)

    result = together.run(LATER_RUN, "--jobs", "1", code=1)
    run_each(apart, LATER_RUN)

    assert cause in result["broken"]["error"]["message"]
    assert [q["name"] for q in result.json["queries"] if q["status"] == "failed"] == ["broken"]
    assert all(together.rows(name) == apart.rows(name) for name in QUERIES)
    assert {run["query"] for run in together.log() if run["status"] != "ok"} == {"broken"}


def test_values_of_for_each_keep_their_own_rows_and_periods(duck):
    add_orders(duck, "table", range(1, 11), 0)
    sql = "select count(*) as n from orders@ where cast(id % 8 as text) = @part"
    duck.query("parts", sql, strategy="window", for_each={"part": list("01234567")})
    duck.run(FIRST_RUN)
    add_orders(duck, "table", [4, 11, 12], 1000)

    assert commits(statements(duck, "run", now=LATER_RUN)) < 8

    by_hand = "select cast(id % 8 as text), day, count(*) from orders group by all order by all"
    assert duck.sql("select part, period, n from parts where n > 0 order by all") == duck.sql(
        by_hand
    )
    assert commits(statements(duck, "run", now=LATER_RUN)) == 0


@pytest.mark.parametrize("kind", ["error", "kill", "kill-after"])
def test_one_run_recovers_from_a_fault_in_a_shared_transaction(duck, kind):
    path = shop(duck).database.path
    saved = shutil.copy(path, path.with_name("saved"))
    before = state(duck)
    sent = statements(duck, "run", now=LATER_RUN)
    final = state(duck)
    ends = [at for at, sql in enumerate(sent, 1) if sql.startswith("commit")]
    ledger = [at for at, sql in enumerate(sent, 1) if sql.startswith("insert into _tidemark.")]
    chance = random.Random(kind)

    for at in {ends[-1], chance.choice(ledger), *chance.sample(range(1, len(sent)), 2)}:
        shutil.copy(saved, path)
        duck.run(LATER_RUN, "--jobs", "1", env=fault(kind, at), code=None)
        seen = state(duck)
        assert all(seen[name] in (before[name], final[name]) for name in QUERIES), sent[at - 1]
        duck.run(LATER_RUN)
        assert state(duck) == final, sent[at - 1]
