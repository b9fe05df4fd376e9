"""The commands as a person or a script meets them."""

import csv
import os
import pty
import re
import select
import signal
import subprocess
from collections import Counter
from contextlib import closing, suppress
from datetime import date

import pytest
from harness.faults import fault

NOW = "2024-06-04"
ESCAPE = "\033["
COMMANDS = ["init", "run", "plan", "backfill", "rebuild", "preview", "render", "status", "log"]


@pytest.fixture
def shop(project):
    return stock(project)


def stock(project):
    """One order on each of 1 to 9 June, whose amount is its day, and a query of daily totals."""
    project.sql(
        "create table orders as select timestamptz '2024-05-31 12:00:00' + n * interval '1 day'"
        " as ts, cast(n as int) as amount from generate_series(1, 9) as t(n)"
    )
    project.config(sources={"orders": {"time": "ts"}})
    project.query("daily", "select max(amount) as top from orders@", strategy="window")
    return project


def days(*numbers):
    return [(date(2024, 6, day), day) for day in numbers]


def everything(project):
    """Every row of every table, the ledger's too."""
    names = project.sql(
        "select table_schema || '.' || table_name from information_schema.tables"
        " where table_schema not in ('pg_catalog', 'information_schema')"
    )
    return {name: project.rows(name) for (name,) in names}


def on_terminal(project, *arguments, now=NOW, env=None, until=None):
    """What a terminal shows. The program's input is closed once that matches `until`."""
    screen, device = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": ""} | (env or {})
    shown = b""
    with project.start(
        *arguments, now=now, env=env, stdin=subprocess.PIPE, stdout=device, stderr=device
    ) as process:
        os.close(device)
        # Reading fails once the program has closed its end.
        with suppress(OSError):
            while select.select([screen], [], [], 60)[0] and (more := os.read(screen, 4096)):
                shown += more
                if until and re.search(until, shown.decode(errors="ignore")):
                    process.stdin.close()
    os.close(screen)
    assert process.returncode == 0, shown
    return shown.decode()


def test_init_writes_a_project_that_runs_at_once(duck):
    duck.cli("init", "new", now=NOW)
    folder = duck.folder / "new"
    duck.folder, duck.database.path = folder, folder / "warehouse.duckdb"

    assert {query["status"] for query in duck.run(NOW).json["queries"]} == {"ok"}

    expected = Counter()
    for order in csv.DictReader((folder / "data" / "orders.csv").read_text().splitlines()):
        expected[order["store"]] += int(order["amount"])
    assert dict(duck.sql("select store, sum(revenue) from daily_revenue group by 1")) == expected


def test_init_overwrites_nothing(duck):
    before = (duck.folder / "tidemark.yaml").read_text()

    assert "already exists" in duck.cli("init", code=2).stderr

    assert (duck.folder / "tidemark.yaml").read_text() == before
    assert os.listdir(duck.folder) == ["tidemark.yaml"]


def test_a_folder_without_a_project_suggests_init(duck):
    (duck.folder / "tidemark.yaml").unlink()

    assert "tidemark init" in duck.cli("run", code=2).stderr
    assert os.listdir(duck.folder) == []


def test_help_lists_each_command_and_each_has_its_own(duck):
    overview = duck.cli("--help").stdout

    for command in COMMANDS:
        assert re.search(rf"^  {command} +[A-Z]", overview, re.MULTILINE)
        text = duck.cli(command, "--help").stdout
        assert f"Usage: tidemark {command}" in text and "--now INSTANT" in text
        assert ("--from" in text) == (command in ("backfill", "preview"))
    assert duck.cli(code=2).stdout == overview


LOOKS = [["plan"], ["preview", "daily"], ["render", "daily"], ["status"], ["log"]]


def test_commands_that_only_look_write_nothing(shop):
    for now in (NOW, "2024-06-06"):
        before = everything(shop)
        for command in LOOKS:
            assert shop.cli(*command, "--json", now=now).json
        assert everything(shop) == before
        shop.run(now)


def test_looking_does_not_create_the_database(duck):
    duck.query("daily", "select 1 as n")

    for command in LOOKS:
        duck.cli(*command, now=NOW)

    assert sorted(os.listdir(duck.folder)) == ["queries", "tidemark.yaml"]


def test_the_plan_is_what_run_then_does(shop):
    shop.query("copy", "select top from daily@", strategy="append")
    shop.run("2024-06-03")

    plan, text, run = shop.plan(NOW), shop.cli("plan", now=NOW).stdout, shop.run(NOW)

    assert plan["copy"]["steps"] == [
        {
            "why": "new",
            "periods": 1,
            "from": "2024-06-03T00:00:00Z",
            "to": "2024-06-04T00:00:00Z",
        }
    ]
    assert [plan[name]["steps"] for name in ("daily", "copy")] == [
        run[name]["steps"] for name in ("daily", "copy")
    ]
    assert "3 periods, reading 3 source rows" in text and "lookback" in text


def test_preview_shows_the_rows_of_a_slice(shop):
    def tops(*flags):
        return [row["top"] for row in shop.cli(*command, *flags, now=NOW).json["rows"]]

    command = ["preview", "daily", "--json"]
    assert tops() == [3]
    assert tops("--last", "2 days") == [2, 3]
    assert tops("--from", "2024-06-01", "--limit", "2") == [1, 2]


def test_rendered_sql_runs_as_it_is(shop):
    assert shop.native(shop.cli("render", "daily", now=NOW).stdout) == [(3,)]
    assert shop.native(shop.cli("render", "daily", "--period", "2024-06-07").stdout) == [(7,)]


def test_the_log_has_each_run_s_range_rows_and_error(shop):
    shop.query("broken", "select nope from orders")
    shop.run(NOW, code=1)

    (ok,) = shop.log("daily")
    (failed,) = shop.log("broken")

    assert (ok["status"], ok["periods"], ok["rows"], ok["try"]) == ("ok", 3, 3, 1)
    assert (ok["from"][:10], ok["to"][:10], ok["watermark"][:10]) == ("2024-06-01", NOW, NOW)
    assert failed["status"] == "failed" and "nope" in failed["error"]["message"]
    assert len(shop.cli("log", "--limit", "1").stdout.splitlines()) == 2


def test_status_aligns_its_columns_and_draws_a_strip_of_periods(duck):
    stock(duck).query("größe_日本", "select 1 as n")
    duck.run(NOW)

    lines = duck.cli("status", now="2024-06-06").stdout.splitlines()

    heading, daily, wide = lines[:3]
    assert daily[heading.index("STRATEGY") :].startswith("window")
    assert daily[heading.index("PERIODS") :] == "███··"
    # Each of the two ideographs takes two cells.
    assert wide.index("replace") + 2 == heading.index("STRATEGY")
    assert "  missing, 2 periods: 2024-06-04 to 2024-06-05" in lines


def test_colour_appears_only_on_a_terminal(duck):
    stock(duck)
    assert ESCAPE not in duck.cli("run", now=NOW, env={"TERM": "xterm"}).text

    coloured = on_terminal(duck, "status")
    plain = on_terminal(duck, "status", env={"NO_COLOR": "1"})

    assert ESCAPE in coloured and ESCAPE not in plain
    assert re.sub(r"\033\[\d+m", "", coloured) == plain
    assert ESCAPE not in on_terminal(duck, "status", "--json")


def test_long_work_shows_a_bar_with_the_time_left_and_erases_it(duck):
    duck.query("long", "select 1 as n", strategy="append", start="2024-01-01")
    hold = fault("!cat", 2, "insert into _tidemark.runs")

    shown = on_terminal(duck, "run", env=hold, until="left")

    assert re.search(r"long  █+░+  \d+/155 periods, \S+, about .+ left", shown)
    last = shown.rsplit("\r\033[K", 1)[1]
    assert "155 rows" in last and "░" not in last


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["ctrl_c", "terminate"])
@pytest.mark.not_on("bigquery", "trino", reason="recursion is bounded there")
def test_an_interrupt_cancels_the_statement_and_loses_nothing(shop, stop):
    shop.run("2024-06-03")
    endless = """
        with recursive t(n) as (select 1 union all select n from t)
        select max(amount) as top from orders@ where amount < (select count(*) from t)
    """
    shop.query("daily", endless, strategy="window")
    announce = fault("!echo started >&2", 1, "with recursive")

    with shop.start("run", now=NOW, env=announce) as process:
        try:
            assert process.stderr.readline() == "started\n"
            process.send_signal(stop)
            stdout, _ = process.communicate(timeout=60)
        finally:
            process.kill()

    assert process.returncode == 130
    assert "cancelled" in stdout
    assert shop.rows("daily") == days(1, 2)
    if shop.engine == "postgres":
        assert shop.sql(
            "select count(*) from pg_stat_activity where state = 'active'"
            " and datname = current_database() and pid <> pg_backend_pid()"
            " and query like '%with recursive%'"
        ) == [(0,)]

    shop.query("daily", "select max(amount) as top from orders@", strategy="window")
    shop.run(NOW)
    assert shop.rows("daily") == days(1, 2, 3)


def test_a_locked_database_is_waited_for_with_a_message(duck):
    stock(duck)

    with closing(duck.database.connect()):
        impatient = duck.cli("run", "--wait", "0", now=NOW, code=1)
        process = duck.start("run", now=NOW)
        notice = process.stderr.readline()
    process.communicate()

    assert "--wait" in impatient.stderr
    assert "warehouse.duckdb" in notice and "waiting" in notice
    assert process.returncode == 0
    assert duck.rows("daily") == days(1, 2, 3)


def test_a_ledger_of_a_newer_version_is_refused(shop):
    shop.run(NOW)
    shop.sql("update _tidemark.version set version = version + 1000")
    before = everything(shop)

    for command in (["run"], ["rebuild", "daily"], ["status"]):
        assert "upgrade tidemark" in shop.cli(*command, now="2024-06-06", code=1).stderr

    assert everything(shop) == before


def test_a_reader_that_goes_away_does_not_stop_the_run(duck):
    stock(duck).query("copy", "select top from daily@", strategy="append")
    reader, writer = os.pipe()
    os.close(reader)

    with duck.start("run", now=NOW, stdout=writer) as process:
        os.close(writer)
        process.communicate()

    assert process.returncode == 0
    assert duck.rows("copy") == days(1, 2, 3)
