"""`to`: a folder for each period or window, with every row in it once."""

import shutil
import signal
from datetime import timedelta

import duckdb
import pytest
from harness.faults import fault, statements
from test_sync import NOW, Route, daily, insert, march, with_and_without_key
from test_sync_types import as_text, every_type

each_format = pytest.mark.parametrize("kind", ["parquet", "csv"])
READER = duckdb.connect(config={"autoinstall_known_extensions": "false"})
READER.execute("set timezone = 'UTC'")
DAYS = {"2024-03-01": [1], "2024-03-02": [2], "2024-03-03": [3]}
FOURTH = "2024-03-04"


def files(project):
    """All that a reader's pattern could match, hidden folders included."""
    found = (project.folder / "out").rglob("*")
    return {path.parent.name: path for path in found if path.suffix in (".parquet", ".csv")}


def read(path, columns="id"):
    options = ", allow_quoted_nulls = false" if path.suffix == ".csv" else ""
    source = f"read_{path.suffix[1:]}('{path}'{options})"
    return READER.execute(f"select {columns} from {source} order by all").fetchall()


def ids(project):
    return {folder: [id for (id,) in read(path)] for folder, path in files(project).items()}


def rewritten(project, action):
    """The folders whose file `action` replaces. Open files keep their inodes from being reused."""
    before = {folder: path.open() for folder, path in files(project).items()}
    inodes = {folder: path.stat().st_ino for folder, path in files(project).items()}
    action()
    after = {
        name for name, path in files(project).items() if path.stat().st_ino != inodes.get(name)
    }
    for file in before.values():
        file.close()
    return after


def export_days(project, strategy="window", **header):
    project.sql("create table events (id int, seen timestamp, note text)", insert(*daily(3)))
    project.config(sources={"events": {"time": "seen"}})
    lookback = {"lookback": 0} if strategy == "window" else {}
    project.query(
        "days", "select id from events@", strategy=strategy, to="out", **lookback | header
    )


def export_sync(new_project, *rows, name="duckdb", **header):
    route = Route(new_project, name)
    route.create(*rows, to="out", **header)
    return route


@each_format
def test_a_repair_rewrites_only_its_own_folder(project, kind):
    export_days(project, format=kind)
    project.run(FOURTH)
    assert (ids(project), project.tables()) == (DAYS, {"events"})
    assert files(project)["2024-03-01"] == project.folder / "out" / "2024-03-01" / f"data.{kind}"

    project.sql(insert((4, march(3))), "delete from events where id = 2")
    assert rewritten(project, lambda: project.run(FOURTH)) == {"2024-03-02", "2024-03-03"}
    assert ids(project) == DAYS | {"2024-03-02": [], "2024-03-03": [3, 4]}


def test_appended_files_are_not_rewritten_for_late_data(project):
    export_days(project, "append")
    project.run("2024-03-03")
    project.sql(insert((4, march(1))))
    assert rewritten(project, lambda: project.run(FOURTH)) == {"2024-03-03"}
    assert ids(project) == DAYS


def test_a_snapshot_file_is_never_overwritten_or_faked(project):
    project.sql("create table events as select 1 as id")
    project.query("states", "select id from events", strategy="snapshot", to="out", format="csv")
    project.run("2024-03-01 06:00")
    project.sql("update events set id = 2")
    project.run("2024-03-01 07:00")
    project.run("2024-03-02 06:00")
    assert ids(project) == {"2024-03-01": [1], "2024-03-02": [2]}

    files(project)["2024-03-01"].unlink()
    project.run("2024-03-02 07:00", code=None)
    project.cli("rebuild", "states", now="2024-03-02 08:00", code=1)
    assert ids(project) == {"2024-03-02": [2]}


def test_a_deleted_period_file_is_restored(project):
    export_days(project)
    project.run(FOURTH)
    shutil.rmtree(project.folder / "out" / "2024-03-02")
    assert rewritten(project, lambda: project.run(FOURTH)) == {"2024-03-02"}
    assert ids(project) == DAYS


@pytest.mark.parametrize(("day", "before"), [(2, [2]), (4, [])])
def test_a_file_follows_a_source_that_changes_back_after_a_crash(duck, day, before):
    now, folder = "2024-03-05", f"2024-03-0{day}"
    export_days(duck)
    duck.run(now)
    duck.sql(insert((9, march(day))))
    kill = fault("kill", match="insert into _tidemark.runs")
    duck.cli("run", now=now, code=-signal.SIGKILL, env=kill)
    assert ids(duck)[folder] == [*before, 9]

    duck.sql("delete from events where id = 9")
    assert rewritten(duck, lambda: duck.run(now)) == {folder}
    assert ids(duck) == DAYS | {FOURTH: []}
    assert rewritten(duck, lambda: duck.run(now)) == set()


def test_a_rebuild_removes_old_folders_and_spares_other_files(duck):
    export_days(duck)
    duck.run(FOURTH)
    notes = duck.write("out/2024-03-01/notes.txt", "mine")
    duck.query("days", "select id from events@", strategy="window", every="month", to="out")
    duck.cli("rebuild", "days", now=NOW)
    assert (ids(duck), notes.read_text()) == ({"2024-03": [1, 2, 3]}, "mine")


def test_a_failed_check_writes_no_file(project):
    export_days(project, checks={"unique": ["id"]})
    project.run(FOURTH)
    project.sql(insert((2, march(2))))
    assert rewritten(project, lambda: project.run(FOURTH, code=1)) == set()


def test_the_two_hours_of_a_clock_change_get_a_folder_each(duck):
    duck.sql(
        "create table events (id int, seen timestamptz, note text)",
        insert((0, "2024-11-03 01:30:00-04"), (1, "2024-11-03 01:30:00-05")),
    )
    duck.config(timezone="America/New_York", sources={"events": {"time": "seen"}})
    duck.query("hours", "select id from events@", strategy="window", every="hour", to="out")
    duck.run("2024-11-03 07:00:00Z")
    assert sorted(ids(duck).values()) == [[0], [1]]


@pytest.mark.not_on("bigquery", "trino", reason="has no time with a zone to store")
def test_parquet_keeps_what_its_usual_types_would_round(project):
    project.query(
        "totals",
        """select sum(cast(9007199254740993 as bigint)) as total,
                  interval '-1 microsecond' as wait, timetz '10:00:00+05:45' as opens""",
        strategy="append",
        to="out",
    )
    project.run(FOURTH)
    columns = "total::hugeint, wait::interval, opens::text"
    assert read(files(project)["2024-03-03"], columns) == [
        (9007199254740993, timedelta(microseconds=-1), "10:00:00+05:45")
    ]


@each_format
@with_and_without_key
def test_a_sync_rewrites_only_the_windows_that_changed(new_project, kind, key):
    rows = [*daily(4), (5, None), (6, march(4, 8))]
    route = export_sync(
        new_project, *rows, name="postgres-duckdb", format=kind, deletes="apply", **key
    )
    route.run()
    route.source(
        "update events set seen = '2024-03-04 12:00' where id = 2", insert((7, march(3), "late"))
    )
    assert rewritten(route.project, route.run) == {"2024-03-02", "2024-03-03", FOURTH}
    assert ids(route.project) == {
        "null": [5],
        "2024-03-01": [1],
        "2024-03-02": [],
        "2024-03-03": [3, 7],
        FOURTH: [2, 4, 6],
    }
    assert rewritten(route.project, route.run) == set()


@each_format
def test_a_sync_reads_its_own_files_back_unchanged(new_project, kind):
    route = Route(new_project, "duckdb")
    route.source(every_type("events", "duckdb"))
    route.define(to="out", format=kind)
    route.run()
    route.after("insert into events (seen) values (8)")
    assert route.cli("backfill", "copied", "--from", "0", "--to", "9")["notes"] == []

    path = files(route.project)["0"]
    options = ", all_varchar = true, allow_quoted_nulls = false" if kind == "csv" else ""
    route.source(
        "create table back as from events limit 0",
        f"insert into back from read_{kind}('{path}'{options})",
    )
    assert as_text(route.source, "back") == as_text(route.source, "events")


@with_and_without_key
def test_a_deleted_file_is_restored_even_as_new_rows_join_it(new_project, key):
    route = export_sync(new_project, *daily(3), **key)
    route.run()
    for folder in ("2024-03-01", "2024-03-03"):
        files(route.project)[folder].unlink()
    route.source(insert((4, march(3, 12))))
    route.run("--due-only")
    route.run()
    assert ids(route.project) == DAYS | {"2024-03-03": [3, 4]}


def test_a_kept_key_that_returns_leaves_its_old_file(new_project):
    route = export_sync(new_project, *daily(3), key="id")
    route.run()
    route.after("delete from events where id = 2")
    assert ids(route.project) == DAYS
    route.after(insert((2, march(4))))
    assert ids(route.project) == DAYS | {"2024-03-02": [], FOURTH: [2]}


@with_and_without_key
def test_a_row_that_moves_after_a_crash_leaves_the_uncommitted_file(new_project, key):
    route = export_sync(new_project, *daily(3), deletes="apply", **key)
    route.run()
    route.source(insert((4, march(4))))
    route.kill("run", match="insert into _tidemark.syncs")
    assert ids(route.project) == DAYS | {FOURTH: [4]}
    route.after("update events set seen = '2024-03-05' where id = 4")
    assert ids(route.project) == DAYS | {FOURTH: [], "2024-03-05": [4]}
    assert route.run()["steps"] == []


def test_a_sync_rebuild_changes_the_folders_but_loses_no_row(new_project):
    route = export_sync(new_project, *daily(3))
    route.run()
    route.define(step="month")
    route.cli("rebuild", "copied")
    assert ids(route.project) == {"2024-03": [1, 2, 3]}

    route.source("delete from events where id = 1", insert((4, march(4))))
    assert "would lose" in route.error("rebuild", "copied")
    assert ids(route.project) == {"2024-03": [1, 2, 3]}


def test_a_sync_into_files_says_that_it_needs_duckdb(new_project):
    route = export_sync(new_project, *daily(1), name="postgres")
    assert "needs a DuckDB connection" in route.error("run", code=2)


@pytest.mark.parametrize("writer", ["window", "keyless", "keyed"])
def test_a_kill_at_any_statement_leaves_whole_files_and_no_duplicates(new_project, writer):
    if writer == "window":
        project = new_project("duckdb")
        export_days(project)
    else:
        key = {"key": "id"} if writer == "keyed" else {}
        project = export_sync(new_project, *daily(3), **key).project
    now, after = "2024-03-05", DAYS | {"2024-03-03": [3, 4], FOURTH: [5]}
    project.run(FOURTH)
    project.sql(insert((4, march(3, 12)), (5, march(4))))
    saved = shutil.copytree(project.folder, project.folder.with_suffix(".saved"))
    sent = statements(project, "run", now=now)

    # Until the first COPY no file is touched, and after COMMIT nothing is left to do.
    first = next(i for i, sql in enumerate(sent, 1) if sql.startswith("copy"))
    for at in range(first, sent.index("commit", first) + 3):
        shutil.rmtree(project.folder)
        shutil.copytree(saved, project.folder)
        result = project.cli("run", "--jobs", "1", now=now, code=None, env=fault("kill", at))
        assert result.code == (-signal.SIGKILL if at <= len(sent) else 0)
        for folder, found in ids(project).items():
            assert found in (DAYS.get(folder), after[folder]), sent[at - 1]
        project.run(now)
        assert ids(project) == after, sent[at - 1]
        assert {path.name for path in (project.folder / "out").iterdir()} == set(after)
