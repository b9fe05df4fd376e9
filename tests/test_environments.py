"""--env builds apart from production, reads it for the rest, and never writes to it."""

import pytest
from harness.catalog import contents, default_schema, schemas
from harness.faults import finish, held
from harness.june import june, june_shop
from harness.mail import Webhook
from harness.serving import serving

NOW = june(10)
DEV = ("--env", "dev")
DAILY = "select sum(amount) as amount from orders@"
TOTAL = {"strategy": "accumulate", "combine": {"amount": "sum"}}


def open_shop(project):
    june_shop(project)
    project.query("daily", DAILY, strategy="window", lookback=0)
    project.query("total", "select amount from daily@", **TOTAL)
    return project


@pytest.fixture
def shop(project):
    return open_shop(project)


@pytest.fixture
def duck_shop(duck):
    return open_shop(duck)


def in_dev(project, table, columns="amount"):
    rows = project.rows(f"{default_schema(project)}__dev.{table}", columns)
    return [row[0] for row in rows]


def test_it_reads_production_until_it_builds_a_table_itself_and_can_be_dropped(shop):
    shop.run(NOW)
    before, layout = contents(shop), schemas(shop)

    shop.query("total", "select amount * 2 as amount from daily@", **TOTAL)
    shop.run(NOW, *DEV, "total")
    assert in_dev(shop, "total") == [90]
    assert schemas(shop)[f"{default_schema(shop)}__dev"] == {"total"}

    shop.query("daily", "select sum(amount) + 1 as amount from orders@", strategy="window")
    shop.run(NOW, *DEV, "daily")
    assert {step["why"] for step in shop.run(NOW, *DEV, "total")["total"]["steps"]} == {"repair"}
    assert in_dev(shop, "total") == [108]
    shop.cli("verify", *DEV, now=NOW)

    assert len(shop.cli("drop-env", "dev", "--json").json["dropped"]) == 2
    assert schemas(shop) == layout
    assert contents(shop) == before


def test_it_waits_for_and_follows_productions_periods(shop):
    assert shop.run(june(5), *DEV, "total")["total"]["status"] == "waiting"
    shop.run(june(5), "daily")
    assert "daily" in " ".join(shop.run(NOW, *DEV, "total")["total"]["notes"])
    assert in_dev(shop, "total") == [10]

    shop.sql("update orders set amount = 102 where amount = 2")
    shop.run(NOW, "daily")
    shop.run(NOW, *DEV, "total")
    assert in_dev(shop, "total") == [145]
    assert shop.status(NOW, "total")["state"] == "new"


def test_a_view_moves_to_the_environments_table_once_there_is_one(shop):
    shop.query("seen", "select sum(daily.amount) as amount from daily", strategy="view")
    shop.query(
        "stored", "select max(amount) as amount from daily", strategy="view", materialized=True
    )
    shop.run(NOW, "daily")
    shop.run(NOW, *DEV, "seen", "stored")
    assert in_dev(shop, "seen") == [45]

    shop.query("daily", "select count(*) as amount from orders@", strategy="window")
    shop.run(NOW, *DEV, "daily+")
    assert (in_dev(shop, "seen"), in_dev(shop, "stored")) == ([9], [1])
    shop.cli("drop-env", "dev")
    assert not [name for name in schemas(shop) if "__" in name]


def test_last_builds_few_periods_but_all_that_a_reader_needs(duck_shop):
    duck_shop.query(
        "smooth", "select sum(amount) as amount from daily@", strategy="window", reach=2
    )
    duck_shop.query("copied", "select * from orders", strategy="sync", cursor="ts")
    duck_shop.run(NOW, *DEV, "--last", "2 days")

    assert in_dev(duck_shop, "daily") == [6, 7, 8, 9]
    assert in_dev(duck_shop, "smooth") == [21, 24]
    assert in_dev(duck_shop, "total") == [17]
    assert in_dev(duck_shop, "copied") == [8, 9]

    duck_shop.run(NOW, *DEV)
    assert in_dev(duck_shop, "total") == [45]
    assert in_dev(duck_shop, "copied") == list(range(1, 10))


def test_a_script_is_skipped_and_its_readers_go_by_production(duck_shop):
    duck_shop.query("purge", "delete from orders where amount = 9", strategy="script")
    duck_shop.query("after", DAILY, strategy="window", depends_on="purge", start="2024-06-09")
    before = contents(duck_shop)

    result = duck_shop.run(NOW, *DEV)
    assert "could write to production" in result["purge"]["notes"][0]
    assert result["after"]["status"] == "waiting"
    for command in (["rebuild", "purge"], ["backfill", "purge", "--from", "2024-06-01"]):
        duck_shop.cli(*command, *DEV, now=NOW)
    assert contents(duck_shop) == before

    duck_shop.run(NOW, "purge")
    assert duck_shop.run(NOW, *DEV)["after"]["status"] == "ok"


def test_files_go_to_a_folder_of_its_own_and_are_read_from_there(duck):
    june_shop(duck)
    duck.config(sources=duck.settings["sources"] | {"out": {"file": "exports/*/*.parquet"}})
    duck.query("out", DAILY, strategy="window", to="exports")
    duck.query("summed", "select sum(amount) as amount from out")
    duck.run(NOW)
    files = {path: path.read_bytes() for path in duck.folder.glob("exports/*/*")}

    duck.run(NOW, *DEV, "summed")
    assert in_dev(duck, "summed") == [45]
    duck.query("out", "select count(*) as amount from orders@", strategy="window", to="exports")
    duck.run(NOW, *DEV)
    assert in_dev(duck, "summed") == [9]
    assert {path: path.read_bytes() for path in duck.folder.glob("exports/*/*")} == files

    assert ".tidemark-env-dev" in duck.cli("drop-env", "dev").stdout
    assert not list(duck.folder.glob(".tidemark-env*"))


def test_it_adopts_nothing_grants_nothing_and_takes_no_lock_of_productions(pg):
    open_shop(pg)
    pg.sql("create table kept as select date '2024-06-01' as period, 7::bigint as amount")
    pg.query("kept", DAILY, strategy="window", adopt=True, start="2024-06-09")
    pg.query("shown", "select * from daily", strategy="view", authorize=["pg_monitor"])

    with held(pg, "run", "daily", now=NOW, match="insert into _tidemark.periods") as production:
        pg.run(NOW, *DEV, "--wait", "1s")
        assert finish(production).code == 0
    assert (pg.rows("kept", "amount"), in_dev(pg, "kept")) == ([(7,)], [9])
    granted = "select has_table_privilege('pg_monitor', 'public__dev.shown', 'select')"
    assert pg.sql(granted) == [(False,)]


def test_a_role_that_may_only_read_production_is_enough(pg):
    open_shop(pg).run(NOW)
    role = f"reader_{pg.database.name}"
    pg.sql(
        f"create role {role} in role pg_read_all_data",
        f"grant create on database {pg.database.name} to {role}",
    )
    as_role = {"PGOPTIONS": f"-c role={role}"}
    assert "permission denied" in pg.run(june(11), env=as_role, code=1).text

    pg.run(NOW, *DEV, "total", env=as_role)
    assert in_dev(pg, "total") == [45]
    pg.cli("drop-env", "dev", env=as_role)


def test_it_sends_no_alert(duck):
    hook = Webhook()
    try:
        duck.config(notify=[{"webhook": hook.url}])
        duck.query("broken", "select nothing")
        duck.run(NOW, *DEV, code=1)
        assert hook.take() == []
        duck.run(NOW, code=1)
        assert len(hook.take()) == 1
    finally:
        hook.stop()


def test_the_commands_that_look_see_the_environment(duck_shop):
    duck_shop.run(NOW)
    assert "has not built" in duck_shop.cli("status", *DEV, code=2).stderr
    duck_shop.query("daily", DAILY + " having sum(amount) <> 3", strategy="window")
    duck_shop.run(NOW, *DEV, "daily")

    def ask(*arguments):
        return duck_shop.cli(*arguments, *DEV, "--json", now=NOW).json

    assert [query["name"] for query in ask("status")["queries"]] == ["daily"]
    assert {run["query"] for run in ask("log")["runs"]} == {"daily"}
    both = (
        "select sum(daily.amount)::int as own, max(total.amount)::int as theirs from daily, total"
    )
    assert ask("query", both)["rows"] == [{"own": 42, "theirs": 45}]
    assert [gap["missed"] for gap in ask("gaps", "--table", "daily")["gaps"]] == [1]
    assert '"main__dev"."daily"' in ask("render", "total")["sql"]
    assert ask("preview", "total", "--last", "9 days")["total_rows"] == 8
    duck_shop.cli("check", *DEV, now=NOW)
    refusal = duck_shop.cli("query", "delete from orders", "--write", *DEV, code=1)
    assert "may only read" in refusal.stderr


def test_serve_runs_the_environment(duck_shop):
    duck_shop.query("purge", "delete from orders", strategy="script")
    before = contents(duck_shop)
    with serving(duck_shop, "2024-06-10 01:00", *DEV) as service:
        service.wait("total", state="ok")
        service.settle()
    assert in_dev(duck_shop, "total") == [45]
    assert contents(duck_shop) == before


def test_dropping_keeps_other_peoples_tables_and_finds_deleted_queries(duck_shop):
    duck_shop.query("sales.gone", "select 1 as n")
    duck_shop.run(NOW, *DEV)
    duck_shop.run(NOW, "--env", "dev2", "daily")
    duck_shop.sql("create table main__dev.notes as select 1 as n")
    (duck_shop.folder / "queries/sales/gone.sql").unlink()

    assert duck_shop.cli("drop-env", "dev", "--json").json["kept"] == ["main__dev"]
    left = schemas(duck_shop)
    assert set(left) == {"main", "main__dev", "main__dev2", "_tidemark__dev2"}
    assert left["main__dev"] == {"notes"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--env", ""], "cannot name an environment"),
        (["run", "--env", "my-branch"], "underscores"),
        (["run", "--env", "a__b"], "underscores"),
        (["run", "--env", "Production"], "without --env"),
        (["run", "--env", "old"], "named like one of the environment"),
        (["run", "--env", "e" * 30], "over 63 bytes"),
        (["run", "--last", "7 days"], "needs --env"),
        (["drop-env", ""], "cannot name an environment"),
    ],
)
def test_what_could_reach_production_is_refused(duck, arguments, cause):
    duck.query("sales__old.daily", "select 1 as n")
    duck.query("s" * 40 + ".daily", "select 1 as n")
    assert cause in duck.cli(*arguments, code=2).stderr
    assert not duck.database.path.exists()
