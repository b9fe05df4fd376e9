"""The scheduler of `serve`."""

import random
import signal
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from harness.database import Postgres
from harness.faults import PRELOAD, finish, held, running, wait_for_line
from harness.june import june, june_shop
from harness.postgres import Server
from harness.project import Project
from harness.serving import Gate, eventually, serving

DRIVER = Path(sys.executable).parents[1] / "lib" / "libduckdb.so"
DAILY = "select sum(amount) as total from orders@"


def shop(project, **header):
    june_shop(project).query("daily", DAILY, strategy="window", start="2024-06-01", **header)
    return project


def totals(service, table="daily"):
    return dict(service.sql(f"select period, total from {table}"))


def days(last):
    return {june(day): day for day in range(1, last + 1)}


def steps(service, name="daily"):
    return [event["steps"] for event in service.events(name)]


def test_a_query_runs_when_its_delay_has_passed_and_finds_late_data(project):
    with serving(shop(project, delay="2 hours", lookback=0), "2024-06-04 01:00") as service:
        assert totals(service) == days(2)
        assert service["daily"]["next_run"] == "2024-06-04T02:00:00Z"
        service.sql("insert into orders values (timestamptz '2024-06-01 09:00:00', 100)")

        service.set_clock("2024-06-04 01:59:59")
        service.wait("daily", newest="2024-06-03", next_run="2024-06-05T02:00:00Z")
        assert totals(service) == days(3) | {june(1): 101}
        assert service.events("daily")[-1]["at"] >= "2024-06-04T02:00:00Z"
        assert service["daily"]["counts"] == {"built": 2, "repaired": 1}


def test_each_hour_runs_once_across_both_clock_changes(duck):
    duck.query("berlin", "select 1 as n", strategy="append", every="hour", timezone="Europe/Berlin")
    duck.query("day", "select 1 as n", strategy="append", timezone="Europe/Berlin")

    with serving(duck, "2024-03-30 23:30") as service:
        assert service["day"]["next_run"] == "2024-04-01T00:00:00+02:00"
        for hour in range(3):
            service.advance(f"2024-03-31 0{hour}:00:01")
        assert [step[-5:] for step in steps(service, "berlin")] == [
            *("23:00", "00:00", "01:00", "03:00")
        ]

    (duck.folder / "warehouse.duckdb").unlink()
    with serving(duck, "2024-10-26 23:30") as service:
        assert service["day"]["next_run"] == "2024-10-28T00:00:00+01:00"
        for hour in range(4):
            service.advance(f"2024-10-27 0{hour}:00:01")
        first = datetime(2024, 10, 26, 22, tzinfo=UTC).timestamp()
        built = service.sql("select epoch(period) from berlin order by 1")
        assert built == [(first + 3600 * hour,) for hour in range(5)]
        assert [event["periods"] for event in service.events("berlin")] == [1] * 5


def test_cron_fires_in_its_own_zone(duck):
    shop(duck, every="day", cron='"30 6 * * *"', timezone="Asia/Tokyo")
    with serving(duck, "2024-06-04 12:00+09:00") as service:
        service.advance("2024-06-05 06:29+09:00")
        assert service["daily"]["newest"] == "2024-06-03"
        assert service["daily"]["next_run"] == "2024-06-05T06:30:00+09:00"
        service.advance("2024-06-05 06:30+09:00")
        assert service["daily"]["newest"] == "2024-06-04"


def test_a_suspended_machine_catches_up_when_it_wakes(duck):
    with serving(shop(duck, lookback=0), "2024-06-03 00:10") as service:
        service.process.send_signal(signal.SIGSTOP)
        service.set_clock("2024-06-08 09:00")
        service.process.send_signal(signal.SIGCONT)
        service.settle()
        assert totals(service) == days(7)
        assert steps(service)[1:] == ["new 2024-06-03 to 2024-06-07"]


def test_a_clock_that_is_set_back_does_not_leave_it_asleep(duck):
    duck.query("daily", "select 1 as n")
    with serving(duck, "2030-01-01 12:00") as service:
        service.set_clock("2024-06-03 12:00")
        service.wait("daily", next_run="2024-06-04T00:00:00Z")


def test_a_restart_loses_nothing_and_repeats_nothing(project):
    with serving(shop(project, lookback=0), "2024-06-03 00:10") as service:
        service.process.kill()
        service.process.wait()
    with serving(project, "2024-06-03 00:20") as service:
        assert service.events("daily") == []
        assert service["daily"]["last_run"].startswith("2024-06-03T00:10")
    with serving(project, "2024-06-07 00:00") as service:
        assert steps(service) == ["new 2024-06-03 to 2024-06-06"]
        assert totals(service) == days(6)


def test_sigterm_cancels_a_run_and_leaves_it_owed(duck):
    duck.query(
        "slow", "select sum(hash(i)) as n from range(@rows) as t(i)", params={"rows": 10**13}
    )
    with serving(duck, "2024-06-03 00:10", settle=False) as service:
        eventually(lambda: any(work["total"] for work in service.get("activity")["working"]))
        service.stop()
        assert not service.token_file.exists()
    assert duck.status("2024-06-03 00:11", "slow")["state"] == "new"


@pytest.fixture
def own_server():
    server = Server()
    yield server
    server.remove()


def test_an_outage_is_shown_and_outlived_and_holds_up_no_other_database(own_server, tmp_path):
    project = shop(Project(tmp_path, Postgres(own_server)))
    project.config(connections={"default": project.database.url, "local": "duckdb:local.duckdb"})
    project.query("apart", "select 1 as n", connection="local")

    with serving(project, "2024-06-03 00:10") as service:
        own_server.stop(signal.SIGQUIT)
        service.set_clock("2024-06-05 00:00")
        down = service.wait("daily", state="unreachable")
        assert "connect" in down["error"]["message"]
        assert down["newest"] == "2024-06-02"
        service.wait("apart", newest="2024-06-04", state="ok")
        assert service.request("GET", "/healthz").status == 200

    with serving(project, "2024-06-05 00:01", settle=False) as service:
        service.wait("daily", state="unreachable")
        own_server.start()
        service.set_clock("2024-06-05 00:10")
        service.wait("daily", state="ok", newest="2024-06-04")
        assert totals(service) == days(4)


def test_a_duckdb_file_that_someone_holds_is_waited_for(duck):
    with serving(shop(duck), "2024-06-03 00:10") as service:
        service.sql("select 1")
        with closing(duck.database.connect()):
            service.set_clock("2024-06-04 00:00")
            assert "is locked by" in eventually(lambda: service.get("activity")["waiting_for"])
            assert service["daily"]["newest"] == "2024-06-02"
        service.wait("daily", newest="2024-06-03")
        assert service.get("activity")["waiting_for"] is None


@pytest.mark.not_on("bigquery", "trino", reason="the gate needs the preloaded faults")
def test_a_slow_query_holds_up_only_its_readers(project):
    project.query("slow", "select 'takes long' as n")
    project.query("reader", "select n from slow")
    project.query("quick", "select 1 as n", every="hour")
    gate = Gate(project, "takes long")

    with serving(project, "2024-06-03 00:10", "-j", "1", env=gate.env, settle=False) as service:
        gate.wait()
        service.wait("quick", newest="2024-06-02 23:00")
        service.set_clock("2024-06-03 01:00")
        service.wait("quick", newest="2024-06-03 00:00")
        assert service["reader"]["state"] == "new"
        gate.open()
        service.wait("reader", state="ok")


def test_a_failure_is_retried_less_and_less_often_and_blocks_its_readers(duck):
    duck.sql("create table raw as select 'twenty' as n")
    duck.query("parsed", "select cast(n as int) as n from raw")
    duck.query("reader", "select n from parsed")

    with serving(duck, "2024-06-03 00:10") as service:
        waits = []
        for _ in range(3):
            retry = datetime.fromisoformat(service["parsed"]["next_run"])
            failed = datetime.fromisoformat(service.events("parsed")[-1]["at"])
            waits.append((retry - failed) / timedelta(minutes=1))
            assert [service[name]["state"] for name in ("parsed", "reader")] == [
                "failed",
                "blocked",
            ]
            if len(waits) == 3:
                service.sql("update raw set n = '20'")
            service.advance((retry + timedelta(seconds=1)).isoformat())
        assert waits == [1, 4, 16]
        assert [event["status"] for event in service.events("parsed")] == [*["failed"] * 3, "ok"]
        assert service.sql("select n from reader") == [(20,)]


def test_a_reader_that_falls_due_alone_is_blocked_as_in_run(duck):
    duck.sql("create table raw as select '1' as n")
    duck.query("parsed", "select cast(n as int) as n from raw")
    duck.query("reader", "select n from parsed", every="hour")

    with serving(duck, "2024-06-03 23:10") as service:
        service.sql("update raw set n = 'one'")
        service.advance("2024-06-04 00:58")
        service.advance("2024-06-04 00:59:30")
        service.advance("2024-06-04 01:00")
        assert service["reader"]["state"] == "blocked"
        assert service["reader"]["newest"] == "2024-06-03 22:00"


def test_a_reader_waits_for_a_delayed_upstream_and_follows_its_repairs(duck):
    shop(duck, delay="1 hour", lookback=0)
    weekly = "select sum(total) as total from daily@"
    duck.query("weekly", weekly, strategy="window", every="week", start="2024-06-03")

    with serving(duck, "2024-06-10 00:59:30") as service:
        assert service.events("weekly")[-1]["status"] == "waiting"
        service.advance("2024-06-10 01:00")
        assert totals(service, "weekly") == {june(3): 42}

        service.sql("insert into orders values (timestamptz '2024-06-04 09:00:00', 100)")
        service.advance("2024-06-11 01:00")
        assert totals(service, "weekly") == {june(3): 142}


def test_an_open_period_is_kept_current(duck):
    with serving(shop(duck, partial=True), "2024-06-03 08:10") as service:
        service.sql("insert into orders values (timestamptz '2024-06-03 08:30:00', 100)")
        service.advance("2024-06-03 09:00")
        assert totals(service)[june(3)] == 103


def test_edits_are_picked_up_and_a_broken_one_leaves_the_last_good_version(duck):
    with serving(shop(duck), "2024-06-03 00:10") as service:
        duck.query("daily", DAILY, strategy="windo")
        broken = eventually(lambda: service.get("activity")["broken"])
        assert broken["message"].startswith("queries/daily.sql:2:")
        assert "queries/daily.sql:2:" in service.output
        assert "tidemark_project_broken 1" in service.request("GET", "/metrics").body
        service.advance("2024-06-04 00:00")
        assert totals(service) == days(3)

        (duck.folder / "queries/daily.sql").unlink()
        duck.query("sales.new", "select 7 as n")
        eventually(lambda: service.events("sales.new"))
        assert service.get("activity")["broken"] is None
        assert [query["name"] for query in service.get("overview")["queries"]] == ["sales.new"]

        duck.query("sales.new", "select 8 as n")
        eventually(lambda: len(service.events("sales.new")) == 2)
        assert service.sql("select n from sales.new") == [(8,)]


def long_history(project):
    """100 days that were built with @n as 1, which is now 2."""
    header = {"strategy": "window", "start": "2024-01-01", "lookback": 0}
    project.query("daily", "select @n as total", params={"n": 1}, **header)
    project.run("2024-04-10")
    project.query("daily", "select @n as total", params={"n": 2}, **header)
    return project


@pytest.mark.not_on("bigquery", "trino", reason="the backfill is one chunk there")
def test_a_backfill_gives_way_to_its_querys_live_run(project):
    gate = Gate(long_history(project), "'backfill'")
    with serving(project, "2024-04-10 12:00", env=gate.env) as service:
        service.post("backfill", name="daily", **{"from": "2024-01-01", "to": "2024-04-10"})
        gate.wait()
        service.post("backfill", 409, name="daily", stale=True)
        service.set_clock("2024-04-11 00:00")
        gate.open()
        service.settle()
        assert steps(service) == [
            "backfill 2024-01-01 to 2024-02-01",
            "new 2024-04-10",
            "backfill 2024-02-02 to 2024-04-09",
        ]
        assert list(totals(service).values()) == [2] * 101


def test_a_backfill_lets_another_process_have_the_file(duck):
    gate = Gate(long_history(duck), "'backfill'")
    with serving(duck, "2024-04-10 12:00", env=gate.env) as service:
        service.post("backfill", name="daily", stale=True)
        gate.wait()
        with running(duck, "status", "--json", now="2024-04-10 12:00") as status:
            assert wait_for_line(status, "is locked by")
            gate.open()
            assert finish(status).code == 0
        service.wait("daily", backfill=None, state="ok")
        assert [event["periods"] for event in service.events("daily")] == [32, 68]


def test_a_backfill_can_be_paused_and_resumed(duck):
    gate = Gate(long_history(duck), "'backfill'")
    with serving(duck, "2024-04-10 12:00", env=gate.env) as service:
        service.post("backfill", name="daily", **{"from": "2024-01-01"})
        gate.wait()
        service.post("backfill/pause", name="daily")
        gate.open()
        service.settle()
        assert service["daily"]["backfill"]["state"] == "paused"
        assert service["daily"]["counts"] == {"built": 32, "stale": 68}

        service.post("backfill", name="daily", **{"from": "2024-01-01"})
        service.wait("daily", backfill=None, state="ok")
        assert [event["periods"] for event in service.events("daily")] == [32, 68]


def test_a_backfill_that_the_ledger_shows_unfinished_is_resumed(duck):
    command = ["backfill", "daily", "--from", "2024-01-01", "--to", "2024-04-10"]
    with held(long_history(duck), *command, now="2024-04-10", at=2, match="'backfill'") as process:
        process.kill()
        finish(process)
    with serving(duck, "2024-04-10 12:00") as service:
        assert steps(service) == ["backfill 2024-02-02 to 2024-04-09"]
        assert set(totals(service).values()) == {2}


def test_refresh_shows_work_done_from_the_command_line(duck):
    with serving(long_history(duck), "2024-04-10 12:00") as service:
        duck.cli("backfill", "--stale", now="2024-04-10 12:01")
        assert service["daily"]["state"] == "stale"
        service.post("refresh")
        service.wait("daily", state="ok")


def test_the_idle_scheduler_and_the_page_leave_the_database_alone(duck):
    log = duck.folder / "statements.log"
    with serving(shop(duck), "2024-06-03 00:10", env=PRELOAD | {"FAULT_LOG": str(log)}) as service:
        first = service.get("history", name="daily")
        service.sql("select 1")
        before = log.read_text()
        service.advance("2024-06-03 23:00")
        time.sleep(0.5)
        for path in ("overview", "activity", "graph", "query", "periods"):
            service.get(path, name="daily")
        assert service.get("history", name="daily") == first
        assert service.request("GET", "/metrics").status == 200
        assert log.read_text() == before != ""


def test_now_sets_where_the_clock_starts(duck):
    duck.config(timezone="Asia/Tokyo")
    duck.query("daily", "select 1 as n")
    with serving(duck, "2030-01-01", "--now", "2024-06-03 23:59:59") as service:
        service.wait("daily", newest="2024-06-03", next_run="2024-06-05T00:00:00+09:00")


def test_a_sync_feeds_a_query_and_frees_its_source(duck, new_project):
    source = june_shop(new_project("duckdb"))
    duck.config(connections={"default": duck.database.url, "shop": source.database.url})
    duck.query("orders", "select * from orders", strategy="sync", cursor="ts", **{"from": "shop"})
    duck.query("total", "select sum(amount) as total from orders")

    with serving(duck, "2024-06-10 00:10") as service:
        assert service.sql("select total from total") == [(45,)]
        source.sql("insert into orders values (timestamptz '2024-06-10 09:00:00', 100)")
        service.advance("2024-06-11 00:00")
        assert service.sql("select total from total") == [(145,)]
        assert service["orders"]["newest"].startswith("2024-06-10")
        assert {period["state"] for period in service.get("periods", name="orders")["periods"]} == {
            "built"
        }


@pytest.mark.not_on("bigquery", "trino", reason="it would take minutes")
def test_overlapping_runs_plans_and_backfills_leave_every_table_right(project):
    """A script in the project makes the late data, since the file is seldom free."""
    chance = random.Random(7)
    window = {"strategy": "window", "start": "2024-06-01", "lookback": 0}
    late = "insert into orders values (timestamptz '2024-06-01 09:00:00', 1)"
    june_shop(project).query("late", late, strategy="script", every="6 hours", end="2024-06-06")
    project.query("hourly", DAILY, every="hour", **window)
    project.query("daily", "select sum(total) as total from hourly@", delay="2 hours", **window)
    project.query("each", DAILY + " where amount % 2 = @odd", for_each={"odd": [0, 1]}, **window)
    names = ["hourly", "daily", "each[odd=0]", "each[odd=1]"]

    with serving(project, "2024-06-03 00:10") as service:
        for step in range(1, 25):
            service.set_clock((datetime(2024, 6, 3) + timedelta(hours=3 * step)).isoformat())
            name = chance.choice(names)
            service.get("history", name=name)
            assert service.post("run/plan", 200, name=name)["error"] is None
            if service[name]["backfill"] is None:
                service.post("backfill", name=name, **{"from": "2024-06-01", "to": "2024-06-02"})
            time.sleep(chance.random() / 10)
        service.settle()
        service.advance("2024-06-08 03:00")
        assert {query["state"] for query in service.get("overview")["queries"]} == {"ok"}
        assert totals(service) == days(7) | {june(1): 1 + 13}
    project.cli("verify", now="2024-06-08 03:00")


def test_an_adbc_sync_lands_with_the_types_that_run_gives(duck, new_project):
    source = june_shop(new_project("duckdb"))
    url = f"adbc:{DRIVER}?entrypoint=duckdb_adbc_init&path={source.database.path}"
    duck.config(connections={"default": duck.database.url, "shop": url})
    sql, header = "select ts, {'n': amount} as nested from orders", {"from": "shop", "cursor": "ts"}
    duck.query("by_run", sql, strategy="sync", **header)
    duck.run("2024-06-10")
    (duck.folder / "queries/by_run.sql").rename(duck.folder / "queries/by_serve.sql")
    with serving(duck, "2024-06-10") as service:
        assert service.sql("describe by_serve") == service.sql("describe by_run")
