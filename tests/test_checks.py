"""`checks` run before the commit."""

import pytest

NOW = "2024-03-04"
ROWS = "select id, amount from orders@"
GOOD = [(1, 10), (2, 20), (3, 30)]
NEGATIVE = {"sql": ["select * from @result where amount < 0"]}


@pytest.fixture
def shop(project):
    project.sql(
        "create table orders (id int, day date, amount int)",
        "insert into orders values"
        " (1, '2024-03-01', 10), (2, '2024-03-02', 20), (3, '2024-03-03', 30)",
    )
    project.config(sources={"orders": {"time": "day"}})
    return project


@pytest.mark.parametrize(
    ("checks", "damage", "shown"),
    [
        ({"not_null": ["amount"]}, "(4711, '2024-03-02', null)", "4711"),
        ({"unique": ["id"]}, "(4711, '2024-03-02', 1), (4711, '2024-03-02', 2)", "4711"),
        (NEGATIVE, "(4, '2024-03-02', -4711)", "-4711"),
    ],
    ids=["not_null", "unique", "sql"],
)
@pytest.mark.core
def test_a_failure_keeps_old_rows_shows_samples_and_blocks_downstream(shop, checks, damage, shown):
    shop.query("daily", ROWS, strategy="window", checks=checks)
    shop.query("after", "select count(*) as n from daily")
    shop.query("beside", "select count(*) as n from orders")
    shop.run(NOW)
    shop.sql(f"insert into orders values {damage}")

    result = shop.run(NOW, code=1)
    statuses = [result[name]["status"] for name in ("daily", "after", "beside")]
    assert statuses == ["failed", "blocked", "ok"]
    assert shown in result.stderr and "queries/daily.sql:3" in result.stderr
    assert shop.rows("daily", "id, amount") == GOOD
    assert shop.status(NOW, "daily")["state"] == "failed"

    shop.sql("delete from orders where id > 3")
    shop.run(NOW)
    assert shop.status(NOW, "daily")["state"] == "ok"


def test_min_rows_judges_each_period_of_a_batch(shop):
    shop.sql("update orders set day = '2024-03-01' where id = 2")
    shop.query("daily", ROWS, strategy="window", checks={"min_rows": 1})
    error = shop.run(NOW, code=1).stderr
    assert "min_rows" in error and "2024-03-02" in error

    shop.sql("insert into orders values (4, '2024-03-02', 40)")
    shop.run(NOW)
    assert shop.rows("daily", "id, amount") == [*GOOD, (4, 40)]


def test_checks_do_not_mix_the_periods_of_a_batch(shop):
    checks = {
        "unique": ["id"],
        "sql": [
            "select 1 from @result having count(*) <> 1",
            "select 1 from @result where amount <> (select sum(amount) from orders@)",
        ],
    }
    shop.query("daily", "select 1 as id, amount from orders@", strategy="window", checks=checks)
    shop.run(NOW)
    assert shop.rows("daily", "amount") == [(10,), (20,), (30,)]


def test_a_day_that_fails_its_check_does_not_keep_good_days_out(shop):
    shop.query("daily", ROWS, strategy="window", checks=NEGATIVE)
    shop.sql("update orders set amount = -20 where id = 2")
    shop.run(NOW, code=1)
    assert shop.rows("daily", "id, amount") == [(1, 10), (3, 30)]


@pytest.mark.parametrize(
    ("sql", "header"),
    [
        (ROWS.rstrip("@"), {"strategy": "replace"}),
        (ROWS.rstrip("@"), {"strategy": "snapshot"}),
        (ROWS.rstrip("@"), {"strategy": "history", "key": "id"}),
        (ROWS, {"strategy": "append"}),
        (ROWS, {"strategy": "merge", "key": "id"}),
        (ROWS, {"strategy": "accumulate", "key": "id", "combine": {"amount": "sum"}}),
        (
            f"{ROWS} union all select id::int, amount::int from @previous",
            {"strategy": "accumulate"},
        ),
    ],
    ids=["replace", "snapshot", "history", "append", "merge", "combine", "previous"],
)
def test_every_strategy_checks_before_it_writes(shop, sql, header):
    shop.query("checked", sql, checks=NEGATIVE, **header)
    shop.run(NOW)
    shop.sql("insert into orders values (4, '2024-03-04', -1)")
    assert "check sql failed" in shop.run("2024-03-05", code=1).stderr
    assert shop.rows("checked", "id, amount") == GOOD


def test_a_rebuild_that_fails_a_check_keeps_the_old_table(shop):
    shop.query("daily", ROWS, strategy="window", checks=NEGATIVE)
    shop.run(NOW)
    shop.query(
        "daily", "select id, 25 - amount as amount from orders@", strategy="window", checks=NEGATIVE
    )
    shop.cli("rebuild", "daily", now=NOW, code=1)
    assert shop.rows("daily", "id, amount") == GOOD


def test_a_check_on_an_unknown_column_names_the_likely_one(shop):
    shop.query("daily", ROWS, strategy="window", checks={"not_null": ["amuont"]})
    error = shop.run(NOW, code=2).stderr
    assert "amuont" in error and "`amount`" in error
    assert shop.tables() == {"orders"}
