"""Dry runs, caps and the log on BigQuery, whose byte counts the proxy scripts."""

import re
from datetime import date

import pytest
from harness.api import Reply
from harness.june import june_shop

MIB, GIB, TIB = 2**20, 2**30, 2**40
DAILY = "select sum(amount) as total from orders@"
RANGE = re.compile(r"`ts` >= timestamp '([\d-]+)[^']*' and `ts` < timestamp '([\d-]+)")


def bill(project, per_day):
    """A day of orders costs `per_day`, and all of them 1,000 days. Nothing else costs."""

    def count(sql):
        if not re.search(r"sum\(amount\)", sql):
            return 0
        spans = [tuple(map(date.fromisoformat, found)) for found in RANGE.findall(sql)]
        # Scattered ranges are joined by OR, within one that spans them all.
        spans = spans[1:] if ") or (" in sql else spans
        days = sum((end - start).days for start, end in spans) if spans else 1000
        return min(days, 1000) * per_day

    project.proxy.bytes = count


def jobs(project, dry):
    """The settings of the dry runs, or of the other statements."""
    queries = map(project.proxy.query, project.proxy.requests)
    return [query for query in queries if "query" in query and bool(query.get("dryRun")) == dry]


def read_orders(project):
    return any("sum(amount)" in job["query"] for job in jobs(project, dry=False))


@pytest.fixture
def shop(bq):
    june_shop(bq).query("daily", DAILY, strategy="window", start="2024-06-01", lookback=0)
    bill(bq, GIB)
    return bq


def test_a_plan_prices_its_dry_runs(shop):
    shop.config(price_per_tib="$10")
    total = shop.plan("2024-06-05").json["total"]
    assert total == pytest.approx(
        {
            "bytes": 4 * GIB,
            "dollars": 40 / 1024,
            "full_bytes": 1000 * GIB,
            "full_dollars": 10_000 / 1024,
            "saved_bytes": 996 * GIB,
            "saved_dollars": 9960 / 1024,
            "estimate": False,
            "unestimated": 0,
        }
    )
    assert "reads 4.00 GiB ($0.04); a full" in shop.cli("plan", now="2024-06-05").stdout
    assert not read_orders(shop)

    bill(shop, 100)
    assert shop.plan("2024-06-05")["daily"]["bytes"] == 10 * MIB


@pytest.mark.parametrize(
    "sql", [DAILY, f"{DAILY} where ts < @end", f"select total, @start_date as d from ({DAILY})"]
)
def test_a_year_takes_few_dry_runs(shop, sql):
    shop.query("daily", sql, strategy="window", start="2023-06-06")
    assert shop.plan("2024-06-05")["daily"]["bytes"] == 365 * GIB
    assert len([job for job in jobs(shop, dry=True) if "sum(amount)" in job["query"]]) == 5


def test_five_dollars_is_the_default_cap(shop):
    bill(shop, TIB // 4)
    for command in (["run"], ["preview", "daily", "--last=4d"], ["query", DAILY, "--last=4d"]):
        error = shop.cli(*command, now="2024-06-05", code=1).stderr
        assert "1.00 TiB ($6.25), which is over the default `max_cost` of $5.00" in error
    assert not read_orders(shop)
    assert shop.run("2024-06-05", "--max-cost=7")["daily"]["dollars"] == 6.25


def test_the_server_is_told_what_is_left(shop):
    shop.config(max_bytes="10 GiB")
    shop.query("then", DAILY, strategy="window", start="2024-06-01", depends_on="daily")
    shop.run("2024-06-05")
    building = [job for job in jobs(shop, dry=False) if "sum(amount)" in job["query"]]
    assert [int(job["maximumBytesBilled"]) for job in building] == [10 * GIB, 6 * GIB]

    shop.cli("verify", "daily", now="2024-06-05")
    shop.cli("gaps", "--table=orders", now="2024-06-05")
    shop.cli("query", DAILY, now="2024-06-05")
    assert all(int(job["maximumBytesBilled"]) <= 10 * GIB for job in jobs(shop, dry=False))

    shop.proxy.reset()
    assert "refused" in shop.cli("verify", "--max-bytes=3GiB", now="2024-06-05", code=1).text
    assert not read_orders(shop)
    shop.proxy.reset()
    shop.cli("query", DAILY, "--max-cost=off", now="2024-06-05")
    assert not any("maximumBytesBilled" in job for job in jobs(shop, dry=False))


def test_the_server_stops_what_a_dry_run_missed(shop):
    shop.config(max_bytes="2 GiB")
    shop.proxy.bytes = lambda sql: TIB * ("sum(amount)" in sql and "create table" in sql)
    assert "max_bytes" in shop.run("2024-06-05", code=1).stderr
    assert "daily" not in shop.tables()


def test_the_log_keeps_what_was_billed(shop):
    assert shop.run("2024-06-05").json["total"]["bytes"] == 4 * GIB
    shop.config(price_per_tib="1024")
    shop.run("2024-06-07")
    assert [(run["bytes"], run["dollars"]) for run in shop.log()] == [
        (4 * GIB, pytest.approx(25 / 1024, abs=1e-6)),
        (2 * GIB, 2),
    ]
    assert "2.00 GiB ($2.00)" in shop.cli("log").stdout


def test_the_log_includes_the_commits_own_bytes(shop):
    reading = shop.proxy.bytes
    shop.proxy.bytes = lambda sql: reading(sql) + GIB * ("begin transaction" in sql)
    shop.query("daily", DAILY, strategy="window", start="2024-02-01")
    outcome = shop.run("2024-06-05")["daily"]
    assert len(shop.log()) == 2
    assert sum(run["bytes"] for run in shop.log()) == outcome["bytes"]


def test_repairs_wait_under_a_cap_in_dollars(shop):
    shop.run("2024-06-07")
    shop.sql("update orders set amount = amount + 100 where amount < 5")
    shop.config(price_per_tib="1024", max_cost="$3")
    outcome = shop.run("2024-06-08")["daily"]
    assert outcome["periods"] == 2 and outcome["steps"][-1]["why"] == "new"
    assert "waiting for room under the project's `max_cost` of $3.00" in outcome["notes"][0]
    shop.run("2024-06-08", "--max-cost=off")
    assert shop.rows("daily", "total") == [(n,) for n in (5, 6, 7, 101, 102, 103, 104)]


def test_the_time_column_comes_from_the_partitioning(bq):
    bq.native(
        "create table events (seen timestamp, made timestamp, n int64) partition by date(made)"
    )
    bq.native(
        "insert into events values (timestamp '2024-06-01', timestamp '2024-06-02', 1),"
        " (timestamp '2024-06-02', timestamp '2024-06-01', 2)",
    )
    flags = ["select n from events@", "--from=2024-06-02"]
    assert "`made` >= timestamp '2024-06-02" in bq.cli("query", *flags, "--onlyStatement").stdout
    assert bq.cli("query", *flags, "--format=csv").stdout == "n\n1\n"


def test_a_legacy_dry_run(bq):
    def answer(proxy, request):
        count = {"totalBytesProcessed": str(GIB if "@" in proxy.statement(request) else TIB)}
        done = {"status": {"state": "DONE"}, "statistics": count | {"query": count}}
        return Reply(count | done | {"jobComplete": True})

    bq.proxy.on(answer, sql="logs.events", times=2)
    assert bq.cli("query", "SELECT * FROM [logs.events@]", "--dryRun").stdout == (
        "Raw: SELECT * FROM [logs.events]\n"
        "  1099511627776 bytes, 1.00 TiB, $6.25\n"
        "Decorated: SELECT * FROM [logs.events@-10800000-]\n"
        "  1073741824 bytes, 1.00 GiB, $0.0061\n"
        "Saving: 1023 GiB ($6.24), or 99.9%\n"
    )
    assert [job["useLegacySql"] for job in jobs(bq, dry=True)] == [True, True]
    assert not jobs(bq, dry=False)
