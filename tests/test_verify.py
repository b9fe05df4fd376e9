"""`verify` recomputes from source, and `backfill --stale` redoes what older SQL built."""

import pytest

NOW = "2024-03-06"
DAILY = "select sum(amount) as amount from orders@"


@pytest.fixture
def shop(project):
    """An order of 10 on 1 March, 20 on the 2nd, and so on to the 5th."""
    project.sql(
        "create table orders as select cast(n as int) as id, cast(10 * n as int) as amount,"
        " date '2024-02-29' + cast(n as int) as day from generate_series(1, 5) as series(n)"
    )
    project.config(sources={"orders": {"time": "day"}})
    project.query("daily", DAILY, strategy="window")
    return project


def verify(project, code, name="daily"):
    return project.cli("verify", "--json", name, now=NOW, code=code)[name]


def differing(project):
    return [int(period["from"][8:10]) for period in verify(project, 1)["differing"]]


@pytest.mark.core
def test_verify_names_each_period_that_differs_and_writes_nothing(shop):
    shop.run(NOW)
    assert verify(shop, 0)["checked"] == 5
    shop.sql(
        "update orders set amount = 11 where id = 1",
        "update daily set amount = null where period = '2024-03-02'",
        "delete from daily where period = '2024-03-04'",
        "insert into daily select * from daily where period = '2024-03-05'",
    )
    before = shop.rows("daily"), shop.log()

    assert differing(shop) == [1, 2, 4, 5]
    assert "2024-03-04 differs" in shop.cli("verify", now=NOW, code=1).stdout
    assert (shop.rows("daily"), shop.log()) == before


def test_verify_allows_for_the_order_of_floating_point_sums_and_no_more(shop):
    shop.query("daily", DAILY.replace("(amount)", "(amount / 7.0::float8)"), strategy="window")
    shop.run(NOW)
    shop.sql(
        "update daily set amount = amount * (1 + 1e-14)",
        "update daily set amount = amount * (1 + 1e-6) where period = '2024-03-03'",
    )
    assert differing(shop) == [3]


def test_verify_does_not_round_away_a_difference_to_the_stored_type(shop):
    shop.query("daily", "select amount from orders@", strategy="window")
    shop.run(NOW)
    shop.query("daily", "select amount + 0.25 as amount from orders@", strategy="window")
    assert differing(shop) == [1, 2, 3, 4, 5]


def test_verify_finds_what_an_unwatched_source_hid(shop):
    shop.config(sources={"orders": {"time": "day", "watch": "off"}})
    shop.run(NOW)
    shop.sql("update orders set amount = 21 where id = 2")
    shop.run(NOW)
    assert differing(shop) == [2]


def test_verify_leaves_out_expired_periods_and_snapshots_and_says_so(shop):
    shop.query("copies", "select * from orders", strategy="snapshot")
    shop.run(NOW)
    shop.sql("delete from orders where id < 3")
    result = verify(shop, 0)
    assert (result["checked"], result["expired"]) == (3, 2)
    assert verify(shop, 0, "copies")["status"] == "skipped"


@pytest.mark.parametrize(
    ("sql", "header"),
    [
        ("select id, amount from orders", {}),
        ("select id, amount from orders@", {"strategy": "merge", "key": "id"}),
        (DAILY, {"strategy": "accumulate", "combine": {"amount": "sum"}}),
        (
            "select amount from orders@ union all select amount::int from @previous",
            {"strategy": "accumulate"},
        ),
    ],
    ids=["replace", "merge", "combine", "previous"],
)
def test_verify_sees_a_changed_source_or_table_where_there_are_no_periods(shop, sql, header):
    shop.query("daily", sql, **header)
    shop.run(NOW)
    shop.sql("update orders set amount = 21 where id = 2")
    assert verify(shop, 1)["status"] == "differs"
    shop.run(NOW)
    assert verify(shop, 0)["status"] == "ok"
    shop.sql("update daily set amount = amount + 1")
    assert verify(shop, 1)["table_differs"]


def test_changed_sql_leaves_old_periods_stale_until_a_backfill_redoes_them_alone(shop):
    shop.query("total", "select amount from daily@", strategy="accumulate", combine="{amount: sum}")
    shop.run("2024-03-05")
    shop.query("daily", "select sum(amount) + 1 as amount from orders@", strategy="window")
    shop.run(NOW)
    assert shop.rows("daily", "amount") == [(10,), (20,), (31,), (41,), (51,)]
    assert shop.status(NOW, "daily")["counts"]["stale"] == 2
    assert differing(shop) == [1, 2]

    assert shop.cli("backfill", "daily", "--stale", "--json", now=NOW)["daily"]["periods"] == 2
    shop.run(NOW)
    assert shop.rows("total") == [(155,)]
    assert verify(shop, 0)["status"] == shop.status(NOW, "daily")["state"] == "ok"


def test_a_parameter_makes_periods_stale_but_layout_and_comments_do_not(shop):
    shop.config(params={"least": 0})
    shop.query("daily", f"{DAILY} where amount > @least", strategy="window")
    shop.run(NOW)
    shop.query("daily", f"-- Revenue.\n{DAILY}\n  where amount > @least", strategy="window")
    assert shop.status(NOW, "daily")["counts"]["stale"] == 0

    shop.config(params={"least": 100})
    shop.cli("backfill", "daily", "--stale", "--from", "2024-03-04", now=NOW)
    assert shop.rows("daily", "amount") == [(10,), (20,), (30,), (None,), (None,)]
    assert shop.status(NOW, "daily")["counts"]["stale"] == 3
