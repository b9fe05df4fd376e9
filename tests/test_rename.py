"""A renamed or deleted query file never drops data."""

import signal

import pytest
from harness.catalog import contents, schemas
from harness.faults import fault
from harness.june import june, june_shop

NOW = june(10)
TOTAL = {"strategy": "accumulate", "combine": {"amount": "sum"}}


def move(project, old, new):
    """Renames the query's file."""
    source, target = (project.folder / f"queries/{n.replace('.', '/')}.sql" for n in (old, new))
    if "." in new:
        project.database.use_named_schema()
    target.parent.mkdir(exist_ok=True)
    source.rename(target)


def orphans(project):
    return {
        found["name"]: found for found in project.cli("status", "--json", now=NOW).json["orphans"]
    }


def built(project, now=NOW):
    return {query["name"] for query in project.run(now).json["queries"] if query["periods"]}


def define_readers(project, table):
    bare = table.rpartition(".")[2]
    project.query("total", f"select amount from {table}@", **TOTAL)
    project.query("most", f"select max({bare}.amount) as amount from {table}")
    project.query("seen", f"select count(*) as n from {table} as t", strategy="view")
    if project.engine != "trino":
        project.query("copied", f"select * from {table}", strategy="sync", cursor="period")


@pytest.mark.parametrize("new", ["by_day", "sales.by_day"])
def test_a_rename_rebuilds_nothing_and_late_data_still_flows(project, new):
    june_shop(project)
    project.query(
        "daily", "select sum(amount) as amount from orders@", strategy="window", lookback=0
    )
    define_readers(project, "daily")
    project.run(NOW)

    move(project, "daily", new)
    define_readers(project, new)
    assert orphans(project)["daily"]["renamed_to"] == new
    project.cli("rename", "daily", new)

    assert "daily" not in project.tables()
    # BigQuery's fingerprints are the times at which partitions were modified.
    may_repair = {"total", "most"} if project.engine == "bigquery" else set()
    assert built(project) - may_repair == {"seen"}
    status = project.cli("status", "--json", now=NOW).json
    assert ({query["state"] for query in status["queries"]}, status["orphans"]) == ({"ok"}, [])
    assert project.log(new)
    if project.engine == "bigquery" and "." in new:
        pytest.skip("the emulator's copy of a table has no partitions to watch")

    project.sql("insert into orders values (timestamptz '2024-06-02 13:00:00+00', 100)")
    assert project.run(NOW)["total"]["periods"] == 1
    assert project.rows("total", "amount") == [(145,)]
    assert (project.rows("most"), project.rows("seen")) == ([(102,)], [(9,)])


def test_side_tables_and_the_values_of_for_each_move_too(project):
    june_shop(project)
    sql = "select sum(amount) * @times as amount from orders@"
    project.query("total", sql, for_each={"times": [1, 2]}, **TOTAL)
    project.query(
        "stored", "select max(amount) as n from orders", strategy="view", materialized=True
    )
    project.run(NOW)
    for name in ("total", "stored"):
        move(project, name, f"{name}2")
        project.cli("rename", name, f"{name}2")

    project.sql("update orders set amount = 11 where amount = 1")
    assert project.run(NOW)["total2[times=2]"]["periods"] == 1
    assert project.rows("total2", "amount") == [(55,), (110,)]
    assert project.rows("stored2") == [(11,)]


def snapshot_twice(project):
    project.sql("create table stock as select 1 as n")
    project.query("old", "select n from stock", strategy="snapshot")
    project.run(june(8))
    project.sql("update stock set n = 2 where true")
    project.run(june(9))
    move(project, "old", "fresh")


def test_a_renamed_snapshot_does_not_start_over(project):
    snapshot_twice(project)
    assert "tidemark rename old fresh" in project.run(NOW, code=1)["fresh"]["error"]["fix"]
    assert "fresh" not in project.tables()

    project.cli("rename", "old", "fresh")
    project.run(NOW)
    assert project.rows("fresh", "n") == [(1,), (2,), (2,)]


def test_one_that_was_also_edited_says_so_and_can_go_back(duck):
    snapshot_twice(duck)
    duck.query("fresh", "select n + 0 as n from stock", strategy="snapshot")
    assert "tidemark rename old fresh" in duck.run(NOW)["fresh"]["notes"][0]
    assert "forget fresh --force" in duck.cli("rename", "old", "fresh", code=1).stderr

    duck.cli("forget", "fresh", "--force")
    assert "did not create it" in duck.cli("rename", "old", "fresh", code=1).stderr
    duck.sql("drop table fresh")
    duck.cli("rename", "old", "fresh")
    assert duck.rows("fresh", "n") == [(1,), (2,)]


def test_a_renamed_script_is_not_run_again(duck):
    duck.sql("create table calls (day date)")
    duck.query(
        "call", "insert into calls values (@start_date)", strategy="script", start="2024-06-08"
    )
    duck.run(NOW)
    move(duck, "call", "ring")
    duck.run(NOW, code=1)
    duck.cli("rename", "call", "ring")
    duck.run(june(11))
    assert duck.rows("calls") == [(june(8),), (june(9),), (june(10),)]


@pytest.mark.parametrize("new", ["sums", "sales.sums"])
def test_a_rename_that_is_killed_is_finished_by_repeating_it(project, new):
    june_shop(project)
    project.query("total", "select sum(amount) as amount from orders@", **TOTAL)
    project.run(NOW)
    move(project, "total", new)

    # Each try gets further than the last, wherever that one's work has lasted.
    killed = 0
    for match in ("rename to", "drop table", "rename to", "set query"):
        ended = project.cli("rename", "total", new, env=fault("kill-after", match=match), code=None)
        killed += ended.code == -signal.SIGKILL
        if ended.code == 0:
            break
    if orphans(project):
        project.cli("rename", "total", new)
    assert killed > 0

    project.sql("update orders set amount = 11 where amount = 1")
    assert project.run(NOW)[new]["periods"] == 1
    assert project.rows(new, "amount") == [(55,)]


def test_a_deleted_query_is_named_until_it_is_forgotten_and_keeps_its_table(project):
    june_shop(project)
    project.query("total", "select sum(amount) as amount from orders@", **TOTAL)
    project.query("each", "select 1 as n", for_each={"x": ["a", "b"]})
    project.run(NOW)
    (project.folder / "queries/total.sql").unlink()
    project.query("each", "select 1 as n", for_each={"x": ["a"]})
    project.run(NOW)

    found = orphans(project)
    assert set(found) == {"total", "each[x=b]"}
    assert (found["total"]["strategy"], found["total"]["has_table"]) == ("accumulate", True)
    assert "tidemark forget 'each[x=b]'" in project.cli("status", now=NOW).stdout

    assert project.cli("forget", "each", "--json").json["forgotten"] == ["each[x=b]"]
    project.cli("forget", "total")
    assert orphans(project) == {}
    assert project.rows("total", "amount") == [(45,)]
    assert not [name for tables in schemas(project).values() for name in tables if "parts" in name]


def test_mistakes_change_nothing(duck):
    duck.query("one", "select 1 as n")
    duck.query("reader", "select * from one")
    duck.run(NOW)
    before = contents(duck)

    assert "still builds `one`" in duck.cli("rename", "one", "reader", code=2).stderr
    assert "--force" in duck.cli("forget", "one", code=2).stderr
    move(duck, "one", "two")
    assert "reader.sql:3" in duck.cli("rename", "one", "two", code=2).stderr
    assert "`one`?" in duck.cli("rename", "ones", "two", code=2).stderr
    assert "`one`?" in duck.cli("forget", "ones", code=2).stderr
    assert "no query is named" in duck.cli("rename", "one", "three", code=2).stderr
    assert "already run" in duck.cli("rename", "one", "reader", code=1).stderr
    assert contents(duck) == before
