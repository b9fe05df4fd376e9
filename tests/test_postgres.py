"""What is particular to PostgreSQL: connecting, roles, plans, and living beside other users."""

import itertools
import re
import subprocess
from collections import Counter
from contextlib import closing
from urllib.parse import quote

import psycopg2
import pytest
from harness.database import Postgres
from harness.faults import finish, running, statements
from harness.june import june
from harness.postgres import BIN, Server
from harness.project import Project

PASSWORD = "Zebra@Quilt/Mango:Fjord"
SPEND = "select day, customer, amount from orders@"
TOTALS = {"strategy": "accumulate", "key": "customer"}

# {amount} is an expression on the orders, and {more} is room for another column.
BY_CUSTOMER = "select customer, sum({amount}) as spend {more} from orders@ group by customer"
SO_FAR = BY_CUSTOMER.replace("orders@", "orders")
CARRIED = """
    select customer, cast(sum(spend) as int) as spend {more}
    from (select customer, spend from @previous
          union all select customer, {amount} from orders@) as parts
    group by customer"""
NO_TOTALS = "select customer, amount as spend from orders@"
COPY = "select day, customer, {amount} as spend {more} from orders"
STRATEGIES = {
    "replace": (BY_CUSTOMER, {}),
    "append": (BY_CUSTOMER, {"strategy": "append"}),
    "window": (BY_CUSTOMER, {"strategy": "window"}),
    "combine": (BY_CUSTOMER, TOTALS | {"combine": {"spend": "sum"}}),
    "previous": (CARRIED, TOTALS | {"base": NO_TOTALS, "start": "2024-06-01"}),
    "snapshot": (SO_FAR, {"strategy": "snapshot"}),
    "merge": (BY_CUSTOMER, {"strategy": "merge", "key": "customer"}),
    "history": (BY_CUSTOMER, {"strategy": "history", "key": "customer"}),
    "sync": (COPY, {"strategy": "sync", "cursor": "day"}),
    "sync_by_key": (COPY, {"strategy": "sync", "cursor": "day", "key": "day"}),
    "materialized": (BY_CUSTOMER, {"strategy": "view", "materialized": True}),
    "view": (BY_CUSTOMER, {"strategy": "view"}),
}
IRREPLACEABLE = {"snapshot", "history"}

serial = itertools.count()


def order(day, amount=None):
    return f"insert into orders values ('{june(day)}', 'a', {amount or day})"


def define(project, strategy, amount="amount", more=""):
    sql, header = STRATEGIES[strategy]
    if more and "combine" in header:
        header = header | {"combine": {"spend": "sum", "extra": "max"}}
    project.query("result", sql.format(amount=amount, more=more), **header)


@pytest.fixture
def shop(pg):
    """One order on each of 1 and 2 June, whose amount is its day."""
    pg.sql("create table orders (day date, customer text, amount int)", order(1), order(2))
    pg.config(sources={"orders": {"time": "day"}})
    return pg


@pytest.fixture
def new_role(pg):
    def make(stem="reader"):
        name = f"{stem}_{next(serial)}"
        pg.sql(f'create role "{name}" login')
        return name

    return make


def read_as(project, role, sql):
    return project.sql(f'set role "{role}"', sql)


def assert_denied(project, role, relation):
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        read_as(project, role, f"select * from {relation}")


def make_certificate(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.crt"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tidemark-test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    command = [BIN / "openssl", *request.split(), *names, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    return key, certificate


@pytest.fixture(scope="module")
def strict_server(tmp_path_factory):
    """Lets `etl` in only over TLS and with its password."""
    server = Server()
    key, server.certificate = make_certificate(tmp_path_factory.mktemp("tls"), "server")
    server.write("server.key", key.read_text())
    server.write("server.crt", server.certificate.read_text())
    server.write("postgresql.auto.conf", "ssl = on\n")
    server.write(
        "pg_hba.conf",
        "host all postgres 127.0.0.1/32 trust\nhostssl all etl 127.0.0.1/32 scram-sha-256\n",
    )
    server.stop()
    server.start()
    with closing(psycopg2.connect(server.url())) as connection, connection:
        connection.cursor().execute(f"create role etl login password '{PASSWORD}'")
    yield server
    server.remove()


@pytest.fixture
def secured(strict_server, tmp_path):
    """A project whose one query tells who connected, and how."""
    project = Project(tmp_path, Postgres(strict_server))
    project.sql(f"alter database {project.database.name} owner to etl")
    project.query(
        "whoami",
        "select cast(current_user as text) as who, ssl, current_setting('application_name') as app"
        " from pg_stat_ssl where pid = pg_backend_pid()",
    )
    project.port = strict_server.port
    project.address = f"127.0.0.1:{project.port}/{project.database.name}"
    project.verified = f"sslmode=verify-full&sslrootcert={strict_server.certificate}"
    yield project
    project.database.drop()


def connect(project, url, **options):
    project.config(connections={"default": url})
    return project.run(june(2), **options)


def assert_connected(project, app="tidemark"):
    assert project.rows("whoami") == [("etl", True, app)]


def assert_hides_password(*texts):
    for piece in ("Zebra", "Quilt", "Mango", "Fjord"):
        assert [text for text in texts if piece in text] == []


ESCAPED = quote(PASSWORD, safe="")


@pytest.mark.parametrize("scheme", ["postgresql", "postgres"])
def test_a_url_gives_the_password_tls_and_other_options(secured, scheme):
    options = f"{secured.verified}&application_name=nightly"
    connect(secured, f"{scheme}://etl:{ESCAPED}@{secured.address}?{options}")
    assert_connected(secured, app="nightly")


def test_a_bare_url_takes_everything_from_the_environment(secured, strict_server):
    env = {
        "PGHOST": "127.0.0.1",
        "PGPORT": str(secured.port),
        "PGDATABASE": secured.database.name,
        "PGUSER": "etl",
        "PGPASSWORD": PASSWORD,
        "PGSSLMODE": "verify-full",
        "PGSSLROOTCERT": str(strict_server.certificate),
    }
    connect(secured, "postgresql://", env=env)
    assert_connected(secured)


def test_the_password_may_come_from_a_password_file(secured):
    url = f"postgresql://etl@{secured.address}?{secured.verified}"
    passwords = secured.write("pgpass", "")
    passwords.chmod(0o600)
    env = {"PGPASSFILE": str(passwords)}
    assert "no password supplied" in connect(secured, url, env=env, code=1).text

    passwords.write_text(f"127.0.0.1:{secured.port}:*:etl:{PASSWORD.replace(':', r'\:')}\n")
    connect(secured, url, env=env)
    assert_connected(secured)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("sslrootcert={stranger}", "certificate verify failed"),
        ("host=another.invalid&hostaddr=127.0.0.1", "does not match host name"),
        ("sslmode=disable", "no encryption"),
    ],
)
def test_a_connection_that_cannot_be_trusted_is_not_made(secured, options, cause):
    _, stranger = make_certificate(secured.folder, "stranger")
    options = f"{secured.verified}&{options.format(stranger=stranger)}"

    result = connect(secured, f"postgresql://etl:{ESCAPED}@{secured.address}?{options}", code=1)

    assert cause in result["whoami"]["error"]["message"]
    assert_hides_password(result.text)
    assert secured.tables() == set()


# libpq quotes most of these in its error. `hostaddr` keeps it from looking up a mangled host.
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://etl:{escaped}wrong@{address}",
        "postgresql://etl:{raw}@{address}?hostaddr=127.0.0.1&port={port}&sslmode=verify-full",
        "postgresql://etl:Zebra%zzQuilt@{address}",
        "postgresql://etl:Zebra Quilt@{address}",
        "postgresql://etl:Zebra%00Quilt@{address}",
        "postgresql://etl:{escaped}@[{address}",
        "postgresql://etl:{escaped}@{address}?no_such_option=1",
        "postgresql://etl@{address}?password=Zebra%zzQuilt",
        "postgresql://etl@[{address}?password={escaped}",
        "postgresql://etl@[{address}?sslpassword={escaped}",
        "postgresql:/etl:{escaped}@{address}",
        "postgress://etl:{escaped}@{address}",
        "host=127.0.0.1 port={port} user=etl password=Zebra",
    ],
)
def test_a_bad_url_does_not_give_its_password_away(secured, url):
    url = url.format(escaped=ESCAPED, raw=PASSWORD, address=secured.address, port=secured.port)
    secured.config(connections={"default": url})

    for command in (["run"], ["run", "--json"], ["plan"], ["status", "--json"], ["log"]):
        result = secured.cli(*command, code=None, env={"TIDEMARK_TRACE": "1"})
        assert result.code in (1, 2) and result.text
        assert_hides_password(result.text)


@pytest.mark.parametrize("given_in", ["url", "variable"])
def test_an_error_that_quotes_the_password_is_shown_and_stored_without_it(secured, given_in):
    secured.sql(f"create table notes as select '{PASSWORD}' as note", "grant all on notes to etl")
    secured.query("leaky", "select cast(note as int) as n from notes")
    user, env = (f"etl:{ESCAPED}", {}) if given_in == "url" else ("etl", {"PGPASSWORD": PASSWORD})

    result = connect(secured, f"postgresql://{user}@{secured.address}", code=1, env=env)

    ledger = str(secured.rows("_tidemark.runs", "error") + secured.rows("_tidemark.failures"))
    shown = [secured.cli(command, code=None, env=env).text for command in ("log", "status")]
    assert "invalid input syntax" in result.text and "invalid input syntax" in ledger
    assert_hides_password(result.text, ledger, *shown)


@pytest.mark.parametrize("set_in", ["url", "environment", "database"])
def test_tables_go_to_the_first_schema_of_the_search_path(shop, set_in):
    shop.sql("create schema marts", "create table public.daily as select 'untouched' as word")
    option, env = "-csearch_path=marts,public", {}
    if set_in == "url":
        shop.config(connections={"default": f"{shop.database.url}?options={quote(option)}"})
    elif set_in == "environment":
        env = {"PGOPTIONS": option}
    else:
        shop.sql(f"alter database {shop.database.name} set search_path = marts, public")
    shop.query("daily", SPEND, strategy="window", period_column="day")
    shop.query("total", "select sum(amount) as total from daily")

    shop.run(june(3), env=env)
    shop.sql(order(1, 100))
    shop.run(june(3), env=env)

    assert shop.rows("marts.daily", "amount") == [(1,), (2,), (100,)]
    assert shop.rows("marts.total") == [(103,)]
    assert shop.rows("public.daily") == [("untouched",)]


def test_the_servers_formats_do_not_change_a_result(shop):
    odd = {"datestyle": "SQL, DMY", "standard_conforming_strings": "off", "client_encoding": "SJIS"}
    shop.config(params={"path": "é\\n"})
    shop.query("daily", "select amount, @path as path from orders@", strategy="window")
    options = " ".join(f"-c{key}={value.replace(' ', '')}" for key, value in odd.items())

    shop.run(june(3), env={"PGOPTIONS": options})

    assert shop.rows("daily") == [(june(1), 1, "é\\n"), (june(2), 2, "é\\n")]
    assert shop.run(june(3))["daily"]["status"] == "idle"


@pytest.fixture
def etl(shop, new_role):
    """The project connects as this role, which may read the orders and create tables."""
    role = new_role("etl")
    shop.sql(f"grant select on orders to {role}", f"grant create on schema public to {role}")
    shop.config(connections={"default": shop.database.server.url(shop.database.name, role)})
    return role


def test_every_strategy_runs_without_a_superuser(shop, etl):
    shop.sql(f"grant create on database {shop.database.name} to {etl}")
    for name, (sql, header) in STRATEGIES.items():
        shop.query(f"marts.by_{name}", sql.format(amount="amount", more=""), **header)
    shop.run(june(3))
    shop.sql(order(3, 100))

    shop.run(june(4))

    for name in STRATEGIES:
        assert max(shop.rows(f"marts.by_{name}", "spend"))[0] >= 100, name


def test_a_role_that_may_not_create_schemas_can_be_given_the_ledgers(shop, etl):
    shop.query("marts.daily", SPEND, strategy="window", period_column="day")
    assert "permission denied" in shop.run(june(3), code=1)["marts.daily"]["error"]["message"]

    shop.sql(*(f"create schema {name} authorization {etl}" for name in ("_tidemark", "marts")))
    shop.run(june(3))

    assert shop.rows("marts.daily", "amount") == [(1,), (2,)]


def rows_read(plan, counts):
    if plan["Node Type"].endswith("Scan") and "Relation Name" in plan:
        rows = plan["Actual Rows"] + plan.get("Rows Removed by Filter", 0)
        counts[plan["Relation Name"]] += rows * plan["Actual Loops"]
    for child in plan.get("Plans", []):
        rows_read(child, counts)


def replay(database, sent):
    """Sends the statements again under EXPLAIN ANALYZE, and counts the rows read by table."""
    counts = Counter()
    with closing(database.connect()) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        for sql in sent:
            if re.match(r"\(*(select|with|insert|update|delete|create .*table \S+ as)\b", sql):
                cursor.execute(f"explain (analyze, format json) {sql}")
                rows_read(cursor.fetchone()[0][0]["Plan"], counts)
            else:
                cursor.execute(sql)
    return counts


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_a_tick_reads_only_the_newest_rows_of_its_source_and_its_tables(pg, zone):
    rows = 60_000
    pg.sql(
        "create table events as select n as id, timestamptz '2024-06-03' - n * interval '10 min'"
        f" as ts from generate_series({rows}, 1, -1) as n",
        "create index on events (ts)",
    )
    pg.config(timezone=zone, sources={"events": {"time": "ts", "watch": "3 days"}})
    pg.query("windowed", "select id from events@", strategy="window")
    pg.query("appended", "select id from events@", strategy="append")
    pg.run("2024-06-02 12:00")
    pg.sql("analyze")
    before = Postgres(pg.database.server, pg.database.name)

    counts = replay(before, statements(pg, "run", now="2024-06-03 12:00"))
    before.drop()

    assert counts["events"] > 0 and counts["windowed"] > 0
    assert max(counts[table] for table in ("events", "windowed", "appended")) < rows / 10, counts


@pytest.mark.parametrize(
    ("strategy", "change"),
    [
        (strategy, change)
        for strategy in STRATEGIES
        for change in ("new periods", "new column", "rebuild")
        if strategy != "view"
        and not (change == "rebuild" and strategy in IRREPLACEABLE)
        # A new total needs a rebuild. `history` writes period by period, so readers wait from its
        # change of columns until its commit.
        and not (change == "new column" and strategy in ("combine", "history"))
    ],
)
def test_readers_are_not_blocked_while_a_query_computes(shop, strategy, change):
    # The query stops at the last of two new orders, for as long as this test holds lock 4.
    shop.sql(
        "create function gate(n int) returns int language sql"
        " as 'select n from pg_advisory_xact_lock_shared(n)'"
    )
    define(shop, strategy, "gate(amount)")
    shop.run(june(3))
    old = shop.rows("result")
    shop.sql(order(3), order(4))
    if change == "new column":
        define(shop, strategy, "gate(amount)", more=", 1 as extra")
    command = ["rebuild", "result"] if change == "rebuild" else ["run"]

    with closing(shop.database.connect()) as gate:
        gate.cursor().execute("select pg_advisory_xact_lock(4)")
        with running(shop, *command, now=june(5)) as process:
            while not shop.sql("select pid from pg_locks where not granted"):
                assert process.poll() is None, finish(process).text
            during = shop.sql("set lock_timeout = 1000", "select * from result")
            gate.rollback()
            assert finish(process).code == 0

    assert sorted(during) == old
    assert shop.rows("result") != old


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_views_and_grants_survive_runs_repairs_rebuilds_and_new_columns(shop, new_role, strategy):
    role = new_role()
    define(shop, strategy)
    shop.run(june(3))
    shop.sql("create view mine as select spend from result", f"grant select on result to {role}")

    def survives(*command, now):
        shop.cli(*command, now=now)
        granted = sorted(read_as(shop, role, "select spend from result"))
        assert granted and granted == shop.rows("mine")

    shop.sql(order(3, 100))
    survives("run", now=june(4))
    assert max(shop.rows("mine"))[0] >= 100

    shop.sql("update orders set amount = 200 where amount = 100")
    survives("run", now=june(4))
    if strategy not in IRREPLACEABLE:
        survives("rebuild", "result", now=june(4))
        assert max(shop.rows("mine"))[0] >= 200

    if strategy != "materialized":
        shop.sql(order(4))
        define(shop, strategy, more=", 7 as extra")
        survives(*(["rebuild", "result"] if strategy == "combine" else ["run"]), now=june(5))
        assert (7,) in shop.rows("result", "extra")


@pytest.mark.parametrize(
    ("strategy", "sql"),
    [
        ("replace", "select customer from orders@"),
        ("view", "select customer from orders@"),
        ("materialized", BY_CUSTOMER.format(amount="amount", more=", 1 as extra")),
    ],
)
def test_a_change_that_would_break_a_users_view_fails_and_names_it(shop, strategy, sql):
    define(shop, strategy)
    shop.run(june(3))
    shop.sql("create view mine as select spend from result")
    shop.query("result", sql, **STRATEGIES[strategy][1])

    error = shop.run(june(3), code=1)["result"]["error"]

    assert "view mine depends on" in error["message"]
    assert shop.rows("mine") == [(2,)]


@pytest.mark.parametrize("materialized", [False, True])
def test_a_view_that_must_be_made_anew_keeps_its_grants(shop, new_role, materialized):
    whole, partial = new_role(), new_role("Odd Name")
    header = {"strategy": "view", "materialized": materialized}
    shop.query("result", SPEND, **header)
    shop.run(june(3))
    shop.sql(
        f"grant select on result to {whole}", f'grant select (day, amount) on result to "{partial}"'
    )

    shop.query("result", "select amount, customer from orders@", **header)
    shop.run(june(3))

    assert read_as(shop, whole, "select * from result") == [(2, "a")]
    assert read_as(shop, partial, "select amount from result") == [(2,)]
    assert_denied(shop, partial, "result")


def test_a_materialized_view_stands_still_until_its_next_period(shop):
    shop.sql("create table undeclared as select 1 as rate")
    sql = "select amount * rate as n from orders@, undeclared"
    shop.query("result", sql, strategy="view", materialized=True)
    shop.run(june(2))
    assert shop.rows("pg_matviews", "matviewname") == [("result",)]
    shop.sql("update undeclared set rate = 10")

    assert shop.run("2024-06-02 23:00")["result"]["status"] == "idle"
    assert shop.rows("result") == [(1,)]

    shop.run(june(3))
    assert shop.rows("result") == [(20,)]


def test_a_materialized_view_follows_late_rows_and_keeps_a_users_index(shop):
    define(shop, "materialized")
    shop.run(june(3))
    shop.sql("create index mine on result (customer)", order(2, 100))

    shop.run(june(3))

    assert shop.rows("result") == [("a", 102)]
    assert ("mine",) in shop.rows("pg_indexes", "indexname")


@pytest.mark.parametrize("materialized", [False, True])
@pytest.mark.parametrize("place", ["public", "folder", "search path"])
def test_authorized_roles_read_the_view_but_not_its_tables(shop, new_role, materialized, place):
    allowed, stranger = new_role("Sales Team"), new_role()
    view = "public.result" if place == "public" else "marts.result"
    if place == "search path":
        shop.sql(
            "create schema marts",
            f"alter database {shop.database.name} set search_path = marts, public",
        )
    name = view if place == "folder" else "result"
    shop.query(name, SPEND, strategy="view", materialized=materialized, authorize=[allowed])

    for day in (1, 2):
        shop.run(june(day + 1))
        assert read_as(shop, allowed, f"select amount from {view}") == [(day,)]
    assert_denied(shop, allowed, "orders")
    assert_denied(shop, stranger, view)


@pytest.mark.parametrize("materialized", [False, True])
def test_a_role_taken_off_the_list_loses_the_view_at_the_next_run(shop, new_role, materialized):
    stays, leaves, dropped, by_hand = (new_role() for _ in range(4))
    header = {"strategy": "view", "materialized": materialized}
    shop.query("result", SPEND, authorize=[stays, leaves, dropped], **header)
    shop.run(june(3))
    shop.sql(f"grant select on result to {by_hand}")
    shop.sql(f"drop owned by {dropped}", f"drop role {dropped}")

    shop.query("result", SPEND, authorize=[stays], **header)
    shop.run(june(3))
    assert_denied(shop, leaves, "result")
    assert read_as(shop, stays, "select amount from result") == [(2,)]

    shop.query("result", SPEND, **header)
    shop.run(june(3))
    assert_denied(shop, stays, "result")
    assert read_as(shop, by_hand, "select amount from result") == [(2,)]


def test_an_unknown_role_is_named_and_no_view_is_made(shop):
    shop.query("result", SPEND, strategy="view", authorize=["nobody_here"])

    assert "nobody_here" in shop.run(june(3), code=1)["result"]["error"]["message"]
    assert shop.tables() == {"orders"}
