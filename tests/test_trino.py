"""What is particular to Trino: its protocol, its two-step commit and Iceberg's metadata."""

import base64
import re
from datetime import UTC, datetime

import pytest
from harness.api import HANG_UP, Api, Reply, make_certificate
from harness.faults import finish, held
from harness.june import june, june_shop
from harness.proxy import kill_after, kill_before

DAILY = "select sum(amount) as total from orders@"
FINISHED = {"columns": [{"name": "n", "type": "integer"}], "data": [[1]]}


@pytest.fixture
def shop(trino):
    return june_shop(trino)


@pytest.fixture
def secure(duck, tmp_path):
    """A scripted coordinator that speaks TLS."""
    certificate = make_certificate(tmp_path / "server.pem")
    with Api(certificate) as api:
        api.serve({"nextUri": "http://elsewhere.invalid/v1/statement/queued/1"}, FINISHED)

        def ask(user, options="", code=0, trusted=certificate):
            url = f"trino://{user}@127.0.0.1:{api.server_port}/lake{options}"
            env = {"SSL_CERT_FILE": str(trusted)}
            return duck.cli("query", "select 1", "--connection", url, env=env, code=code)

        api.ask = ask
        yield api


def test_a_password_goes_over_tls_and_only_to_the_configured_host(secure):
    secure.ask("etl:p%40ss-word")

    expected = "Basic " + base64.b64encode(b"etl:p@ss-word").decode()
    assert secure.targets == ["/v1/statement", "/v1/statement/queued/1"]
    assert [request.headers["Authorization"] for request in secure.requests] == [expected] * 2


def test_a_token_is_sent_and_never_shown(secure):
    secure.serve(Reply("bad token a-long-token", 401, "text/plain"))

    result = secure.ask("etl", "?access_token=a-long-token", code=1)

    assert secure.requests[0].headers["Authorization"] == "Bearer a-long-token"
    assert "HTTP 401: bad token ***" in result.stderr


def test_a_password_is_sent_neither_in_the_clear_nor_to_an_unknown_certificate(secure, tmp_path):
    other = make_certificate(tmp_path / "other.pem")

    assert "unencrypted" in secure.ask("etl:password", "?ssl=false", code=2).stderr
    assert "certificate" in secure.ask("etl:password", code=1, trusted=other).stderr
    assert secure.requests == []


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_busy_coordinator_is_asked_again(secure, status):
    secure.serve(Reply(status=status), FINISHED)

    secure.ask("etl", "?ssl=true")

    assert len(secure.requests) == 2


def test_a_statement_that_may_have_arrived_is_not_posted_again(secure):
    secure.serve(HANG_UP, FINISHED)

    secure.ask("etl", "?ssl=true", code=1)

    assert len(secure.requests) == 1


def test_results_come_in_pages_with_every_digit_of_a_second(trino):
    sql = """
        select timestamp '2024-06-01 12:00:00.123456 UTC' as ts, lpad('', 2000, 'x') as pad
        from unnest(sequence(1, 5000)) as t(n)
    """
    lines = trino.cli("query", sql, "--format", "csv").stdout.splitlines()

    assert len(lines) == 5001
    assert lines[-1].startswith("2024-06-01 12:00:00.123456 UTC,")


def test_a_timeout_cancels_the_statement_on_the_server(trino):
    numbers = "unnest(sequence(1, 10000))"
    sql = f"select max(a * b * c) as n from {numbers} x(a), {numbers} y(b), {numbers} z(c)"
    trino.native_query("endless", sql, timeout="8 seconds", retries=0)

    assert "timed out" in trino.run(june(2), code=1)["endless"]["error"]["message"]

    states = trino.native(
        "select error_code from system.runtime.queries"
        f" where query like 'create table%{trino.database.ledger}%a * b * c%'"
    )
    assert states == [("USER_CANCELED",)]


def test_a_year_takes_a_handful_of_statements_and_one_snapshot(trino):
    trino.native(
        "create table orders as select timestamp '2023-01-01 12:00:00.000000 UTC'"
        " + n * interval '1' day as ts, n as amount from unnest(sequence(0, 364)) as t(n)"
    )
    trino.config(sources={"orders": {"time": "ts"}}, timezone="America/New_York")
    trino.native_query("daily", DAILY, strategy="window")

    trino.run("2024-01-01")

    assert [total for _, total in trino.rows("daily")] == list(range(365))
    assert len([sql for sql in trino.proxy.statements if "from orders" in sql]) == 3
    assert trino.native('select count(*) from "daily$snapshots"') == [(1,)]
    assert "month(period)" in trino.native("show create table daily")[0][0]


def looks(project):
    return [sql for sql in project.proxy.statements if "checksum(" in sql and "from orders" in sql]


def test_the_look_scans_only_the_times_of_new_files(shop):
    shop.query("daily", DAILY, strategy="window", lookback=0)
    shop.run(june(10))

    shop.proxy.reset()
    assert shop.run(june(10))["daily"]["status"] == "idle"
    assert looks(shop) == []

    shop.sql("insert into orders values ('2024-06-02 13:00+00', 100)")
    assert shop.run(june(10))["daily"]["periods"] == 1
    [scan] = looks(shop)
    assert re.findall(r"2024-06-\d\d", scan) == ["2024-06-02", "2024-06-03"]

    shop.sql(
        "update orders set amount = 50 where amount = 5", "delete from orders where amount = 7"
    )
    assert shop.run(june(10))["daily"]["periods"] == 2
    shop.native("alter table orders execute optimize")
    assert shop.run(june(10))["daily"]["status"] == "idle"
    assert [total for _, total in shop.rows("daily")] == [1, 102, 3, 4, 50, 6, None, 8, 9]


def leftovers(project):
    tables = project.database.relations()[project.database.ledger]
    return [name for name in tables if name.startswith(("scratch", "pending"))]


def test_a_second_run_finishes_the_commit_of_one_that_stalls(shop):
    shop.query("total", DAILY, strategy="accumulate", combine={"total": "sum"})
    shop.run(june(4))

    with held(
        shop, "run", now=june(5), match='merge into "' + shop.database.name + '"."total"'
    ) as first:
        shop.run(june(6))
        assert finish(first).code == 0

    assert shop.rows("total") == [(15,)]
    assert leftovers(shop) == []


def test_a_run_that_planned_before_another_committed_writes_nothing(shop):
    shop.query("total", DAILY, strategy="accumulate", combine={"total": "sum"})
    shop.run(june(4))

    with held(shop, "run", now=june(5), match="create table _tidemark.pending") as first:
        shop.run(june(6))
        assert finish(first).code == 0

    assert shop.rows("total") == [(15,)]


@pytest.mark.parametrize(
    ("kill", "advice"), [(kill_before, "drop table"), (kill_after, "delete from")]
)
def test_a_script_whose_outcome_is_unknown_stops_until_the_user_decides(shop, kill, advice):
    shop.sql("create table audit (ts timestamptz)")
    shop.query("note", "insert into audit values (@start)", strategy="script", start="2024-06-01")
    shop.proxy.on(kill, sql="^insert into audit")
    shop.cli("run", now=june(2), code=-9)

    fix = shop.run(june(2), code=1)["note"]["error"]["fix"]
    shop.native(re.search(f"`({advice} .*?)`", fix)[1])
    shop.run(june(2))

    assert shop.rows("audit") == [(datetime(2024, 6, 1, tzinfo=UTC),)]


def test_scratch_tables_of_a_killed_run_are_dropped_once_they_are_old(shop):
    shop.query("daily", DAILY, strategy="window")
    shop.run(june(2))
    for name in ("scratch_1000000000_a_0", "scratch_9000000000_a_0"):
        shop.native(f"create table {shop.database.ledger}.{name} (n int)")

    shop.run(june(2))

    assert leftovers(shop) == ["scratch_9000000000_a_0"]
