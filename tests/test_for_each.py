"""`for_each`: the values share a table, and nothing else."""

import random
from collections import Counter
from datetime import date, timedelta
from itertools import groupby

import pytest
from harness.api import HANG_UP, Api, Reply

STORES = {"store": ["north", "south"]}
NORTH, SOUTH = "totals[store=north]", "totals[store=south]"

# An amount that is not a number makes its store fail.
TOTAL = "select 1 as id, cast(sum(cast(amount as integer)) as bigint) as total from {}"
DAILY = TOTAL.format("sales@ where shop = @store")
WHOLE = TOTAL.format("sales where shop = @store")
START = {"start": "2024-05-01"}

# The SQL, the header, and a store's totals after one day and after two.
STRATEGIES = {
    "replace": (WHOLE, {}, [1], [3]),
    "append": (DAILY, START, [1], [1, 2]),
    "window": (DAILY, START | {"lookback": 1}, [1], [1, 2]),
    "accumulate": (DAILY, START | {"key": "id", "combine": {"total": "sum"}}, [1], [3]),
    "snapshot": (WHOLE, {"every": "day"}, [1], [1, 3]),
    "merge": (DAILY, START | {"key": "id"}, [1], [2]),
    "history": (WHOLE, {"key": "id"}, [1], [1, 3]),
}


@pytest.fixture
def api():
    with Api() as server:
        yield server


def sell(project, *sales):
    values = ", ".join(f"('{shop}', '2024-05-0{day}', '{amount}')" for shop, day, amount in sales)
    project.sql(
        "create table if not exists sales (shop text, day date, amount text)",
        f"insert into sales values {values}",
    )


def define(project, strategy, **more):
    sql, header, *_ = STRATEGIES[strategy]
    project.config(sources={"sales": {"time": "day"}})
    project.query("totals", sql, strategy=strategy, **{"for_each": STORES} | header | more)


def two_days(project, strategy="window", **more):
    sell(project, ("north", 1, 1), ("south", 1, 10), ("north", 2, 2), ("south", 2, 20))
    define(project, strategy, **more)
    project.run("2024-05-03")


def totals(project, table="totals"):
    rows = project.rows(table, "store, total")
    return {store: [row[1] for row in own] for store, own in groupby(rows, lambda row: row[0])}


def statuses(result, field="status"):
    return {query["name"]: query[field] for query in result.json["queries"]}


def tens(numbers):
    return [10 * number for number in numbers]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.core
def test_one_value_failing_leaves_the_others_committed(project, strategy):
    *_, first, second = STRATEGIES[strategy]
    sell(project, ("north", 1, 1), ("south", 1, 10))
    define(project, strategy)
    project.run("2024-05-02")

    sell(project, ("north", 2, "broken"), ("south", 2, 20))
    assert statuses(project.run("2024-05-03", code=1)) == {NORTH: "failed", SOUTH: "ok"}
    assert totals(project) == {"north": first, "south": tens(second)}
    status = project.cli("status", "--json", now="2024-05-03")
    assert statuses(status, "state") == {NORTH: "failed", SOUTH: "ok"}
    assert Counter((run["query"], run["status"]) for run in project.log("totals")) == {
        (NORTH, "ok"): 1,
        (NORTH, "failed"): 1,
        (SOUTH, "ok"): 2,
    }

    project.sql("update sales set amount = '2' where amount = 'broken'")
    project.run("2024-05-03 01:00", NORTH)
    assert totals(project) == {"north": second, "south": tens(second)}
    assert {run["query"] for run in project.log(SOUTH)} == {SOUTH}


@pytest.mark.parametrize("strategy", ["replace", "append", "window", "accumulate", "merge"])
def test_commands_on_one_value_leave_the_others_rows(project, strategy):
    right = STRATEGIES[strategy][3]
    two_days(project, strategy)
    project.cli("verify", now="2024-05-03")

    redo = ["backfill", NORTH, "--from", "2024-05-01"]
    for command in [
        ["rebuild", NORTH],
        ["run", NORTH, "--force"] if strategy == "replace" else redo,
    ]:
        # A backfill corrects running totals for their source's changes, not for edits by hand.
        only = "where store = 'south'" if strategy == "accumulate" and command == redo else ""
        project.sql(f"update totals set total = -1 {only}")
        project.cli(*command, now="2024-05-03")
        assert totals(project) == {"north": right, "south": [-1] * len(right)}, command

    verified = statuses(project.cli("verify", "--json", now="2024-05-03", code=1))
    assert verified[NORTH] == "ok" != verified[SOUTH]
    project.cli("rebuild", "totals", now="2024-05-03")
    assert totals(project) == {"north": right, "south": tens(right)}


@pytest.mark.parametrize(
    ("strategy", "north"), [("window", [2, 6]), ("accumulate", [8]), ("replace", [8])]
)
def test_late_data_changes_its_own_values_rows(project, strategy, north):
    two_days(project, strategy)
    sell(project, ("north", 1, 5))
    project.run("2024-05-03 01:00")

    assert totals(project) == {"north": north, "south": tens(STRATEGIES[strategy][3])}


def test_each_value_carries_its_own_previous_totals(project):
    sell(project, ("north", 1, 1), ("south", 1, 10), ("north", 2, 2), ("south", 2, 20))
    project.config(sources={"sales": {"time": "day"}})
    sql = f"""select cast(sum(total) as bigint) as total from (
        select total * 2 as total from @previous union all select total from ({DAILY}) d) parts"""
    base = "select cast(0 as bigint) as total"
    project.query("totals", sql, strategy="accumulate", for_each=STORES, base=base, **START)
    project.run("2024-05-02")
    project.run("2024-05-03")
    assert totals(project) == {"north": [4], "south": [40]}

    sell(project, ("north", 1, 5))
    project.run("2024-05-03 01:00")
    assert totals(project) == {"north": [14], "south": [40]}


def test_a_key_that_one_value_drops_stays_open_for_the_others(project):
    sell(project, ("north", 1, "a"), ("north", 1, "b"), ("south", 1, "a"), ("south", 1, "b"))
    sql = "select amount as id from sales where shop = @store"
    project.query("totals", sql, strategy="history", key="id", for_each=STORES)
    project.run("2024-05-02")
    project.sql("delete from sales where shop = 'north' and amount = 'a'")
    project.run("2024-05-03")

    assert project.rows("totals", "store, id, valid_to is null") == [
        ("north", "a", False),
        ("north", "b", True),
        ("south", "a", True),
        ("south", "b", True),
    ]


def test_a_script_runs_once_for_each_value_and_period(project):
    project.sql("create table calls (store text, day date, fails_in_the_north int)")
    sql = (
        "insert into calls values (@store, @start_date, cast(replace(@store, 'south', '1') as int))"
    )
    project.query("totals", sql, strategy="script", for_each=STORES, **START)
    for _ in range(2):
        project.run("2024-05-03", code=1)

    assert project.rows("calls", "store, day") == [
        ("south", date(2024, 5, 1)),
        ("south", date(2024, 5, 2)),
    ]


def test_files_go_to_a_folder_for_each_value(duck):
    values = {"store": ["a/b", "..", "c d"]}
    duck.query("totals", "select 1 as n", strategy="window", to="out", for_each=values, **START)
    duck.run("2024-05-02")
    duck.cli("rebuild", "totals[store=..]", now="2024-05-02")

    assert sorted(path.name for path in (duck.folder / "out").iterdir()) == [
        "store=..",
        "store=a%2Fb",
        "store=c%20d",
    ]
    files = f"read_parquet('{duck.folder}/out/**/*.parquet')"
    assert duck.rows(files, "store, n") == [("..", 1), ("a/b", 1), ("c d", 1)]


def test_rows_of_one_value_deleted_by_hand_are_restored(project):
    two_days(project)
    project.sql("delete from totals where store = 'north'")
    assert statuses(project.run("2024-05-03 01:00")) == {NORTH: "ok", SOUTH: "idle"}
    assert totals(project) == {"north": [1, 2], "south": [10, 20]}

    project.sql("drop table totals")
    project.run("2024-05-03 02:00")
    assert totals(project) == {"north": [1, 2], "south": [10, 20]}


def test_downstream_waits_for_the_values_that_it_reads(project):
    sell(project, ("north", 1, 1), ("south", 1, 10), ("north", 2, "broken"), ("south", 2, 20))
    define(project, "window")
    sql = "select sum(total) as total from totals@"
    project.query("chain", sql, strategy="append", **START)
    project.query("own", f"{sql} where store = @store", strategy="window", for_each=STORES, **START)
    project.run("2024-05-03", code=1)
    assert project.rows("chain", "total") == [(11,)]
    assert totals(project, "own") == {"north": [1], "south": [10, 20]}

    project.sql("update sales set amount = '2' where amount = 'broken'")
    sell(project, ("south", 1, 5))
    project.run("2024-05-03 01:00")
    assert project.rows("chain", "total") == [(11,), (22,)]
    assert totals(project, "own") == {"north": [1, 2], "south": [15, 20]}


def test_a_failed_value_of_a_replace_blocks_downstream(duck):
    sell(duck, ("north", 1, "broken"), ("south", 1, 10))
    define(duck, "replace")
    duck.query("chain", "select sum(total) as total from totals")

    assert duck.run("2024-05-02", code=1)["chain"]["status"] == "blocked"
    assert totals(duck) == {"south": [10]}


def test_downstream_goes_on_past_one_values_gap(project, api):
    project.query("totals", "select * from @file", fetch=f"{api.url}/@store", for_each=STORES)
    sql = "select count(*) as stores from totals@"
    project.query("chain", sql, strategy="window", **START)
    api.serve([{"total": 1}])
    project.run("2024-05-01 08:00")
    api.serve(lambda request: Reply([{"total": 1}], status=404 if "north" in request.path else 200))
    project.run("2024-05-02 08:00", code=1)
    project.run("2024-05-03 08:00", code=1)

    assert project.rows("chain", "period, stores") == [(date(2024, 5, 1), 2), (date(2024, 5, 2), 1)]
    assert project.status("2024-05-03 09:00", "chain")["counts"]["incomplete"] == 1


def test_an_added_value_catches_up_and_a_removed_one_keeps_its_rows(project):
    project.query("chain", "select sum(total) as total from totals@", strategy="window", **START)
    sell(project, ("east", 1, 100), ("east", 2, 200))
    two_days(project)
    define(project, "window", for_each={"store": ["east", "south"]})
    result = project.run("2024-05-03 01:00")

    assert statuses(result) == {"totals[store=east]": "ok", SOUTH: "idle", "chain": "ok"}
    assert project.rows("chain", "total") == [(111,), (222,)]
    project.cli("rebuild", "totals", now="2024-05-03 02:00")
    define(project, "window")
    assert project.run("2024-05-03 03:00")[NORTH]["status"] == "idle"
    assert totals(project) == {"east": [100, 200], "north": [1, 2], "south": [10, 20]}


def test_adding_or_renaming_the_key_never_counts_a_row_twice(project):
    project.query("totals", "select 'north' as store, 1 as total", strategy="append", **START)
    project.run("2024-05-02")
    project.query("totals", "select 1 as total", strategy="append", for_each=STORES, **START)
    project.run("2024-05-02 01:00", code=None)
    assert totals(project)["north"] == [1]

    project.sql("drop table totals")
    project.run("2024-05-02 02:00")
    renamed = {"shop": STORES["store"]}
    project.query(
        "totals", "select @shop as store, 1 as total", strategy="append", for_each=renamed, **START
    )
    project.run("2024-05-02 03:00", code=None)
    assert totals(project) == {"north": [1], "south": [1]}


@pytest.mark.parametrize(
    "values",
    [
        ["O'Hare", 'a "b"', " c d ", "back\\slash", "%s", "@start", "é]", "x" * 70, "x" * 71],
        ["007", "7", "1.50", "-1", "true", "null"],
        [0, 7, 9007199254740993],
    ],
    ids=["text", "like numbers", "integers"],
)
def test_awkward_values_arrive_intact(project, values):
    header = {"strategy": "accumulate", "combine": {"total": "sum", "echo": "last"}} | START
    project.query(
        "totals", "select 1 as total, @store as echo", for_each={"store": values}, **header
    )
    project.run("2024-05-03")
    project.cli("rebuild", f"totals[store={values[0]}]", now="2024-05-03")

    assert project.rows("totals", "store, echo, total") == [(v, v, 2) for v in sorted(values)]


def test_a_word_added_to_numbers_loses_and_repeats_nothing(project):
    header = {"strategy": "window"} | START
    project.query("totals", "select 1 as total", for_each={"store": [1, 2]}, **header)
    project.run("2024-05-02")
    project.query("totals", "select 1 as total", for_each={"store": [1, 2, "web"]}, **header)
    assert "`store`" in project.run("2024-05-03", code=1)["totals[store=web]"]["error"]["message"]

    project.sql("drop table totals")
    project.run("2024-05-03")
    assert totals(project) == {"1": [1, 1], "2": [1, 1], "web": [1, 1]}


def test_removing_the_only_word_leaves_the_numbers_working(project):
    header = {"strategy": "window"} | START
    project.query("totals", "select 1 as total", for_each={"store": [1, "web"]}, **header)
    project.run("2024-05-02")
    project.query("totals", "select 1 as total", for_each={"store": ["1"]}, **header)
    project.run("2024-05-03")

    assert totals(project) == {"1": [1, 1], "web": [1]}


def test_two_processes_at_once_write_each_value_once(pg):
    stores = [f"s{number}" for number in range(6)]
    sql = "select 1 as total from pg_sleep(0.01)"
    pg.query("totals", sql, strategy="append", for_each={"store": stores}, **START)
    with pg.start("run", now="2024-05-03") as one, pg.start("run", now="2024-05-03") as two:
        outputs = [process.communicate(timeout=120) for process in (one, two)]

    assert (one.returncode, two.returncode) == (0, 0), outputs
    assert totals(pg) == {store: [1, 1] for store in stores}
    assert sum(run["periods"] for run in pg.log("totals")) == 12


def test_a_value_may_not_write_anothers_rows(project):
    project.query("totals", "select 'south' as store, 1 as total", for_each=STORES)

    assert "another value" in project.run("2024-05-02", code=1)[NORTH]["error"]["message"]
    assert totals(project) == {"south": [1]}


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ({"for_each": ["a"]}, "one name and a list"),
        ({"for_each": {"store": []}}, "one name and a list"),
        ({"for_each": {"a": [1], "b": [2]}}, "one name and a list"),
        ({"for_each": {"store": [["a"]]}}, "fix:"),
        ({"for_each": {"store": ["a", "a"]}}, "twice"),
        ({"for_each": {"store": list(range(10001))}}, "over 10000"),
        ({"for_each": {"start": ["a"]}}, "start"),
        ({"for_each": {"period": ["a"]}, "strategy": "window"}, "period"),
        ({"for_each": STORES, "strategy": "view"}, "view"),
    ],
)
def test_mistakes_are_named_with_their_line(duck, header, words):
    duck.query("totals", "select 1 as total", **header)
    text = duck.cli("run", code=2).text

    assert words in text and "totals.sql:2" in text


def test_an_unknown_value_is_not_taken_for_all(duck):
    duck.query("totals", "select 1 as total", for_each=STORES)

    assert NORTH in duck.cli("run", "totals[store=nroth]", code=2).text
    assert duck.tables() == set()


def test_a_flaky_year_loses_only_the_weeks_that_a_store_was_down(duck, api):
    stores = ["north", "south", "east"]
    weeks = [date(2024, 1, 1) + timedelta(weeks=number) for number in range(52)]
    down = weeks[20:23]
    # A generator for each store, so that the order of their requests does not matter.
    dice = {store: random.Random(store) for store in stores}
    faults = [Reply(status=503), Reply(status=429), HANG_UP, Reply([{"week": 0}], cut=5)]
    answers = Counter()

    def answer(request):
        store = request.path[1:]
        if store == "south" and week in down:
            return Reply(status=503)
        fails = dice[store].random() < 0.3
        answers[fails] += 1
        return dice[store].choice(faults) if fails else [{"week": str(week), "shop": store}]

    api.serve(answer)
    header = {"fetch": f"{api.url}/@store", "every": "week", "for_each": {"store": stores}}
    duck.query("adverts", "select * from @file", retries=2, backoff="1ms", **header)
    made_up = 0
    for week in weeks:
        # The later runs of a week have nothing to do unless an earlier one failed.
        for day in range(3):
            if duck.run(week + timedelta(days=day), code=None).code == 0:
                made_up += day > 0
                break

    assert 0.25 < answers[True] / answers.total() < 0.35 and made_up > 0
    assert duck.rows("adverts", "store, shop, period, week") == sorted(
        (store, store, week, week)
        for store in stores
        for week in weeks
        if store != "south" or week not in down
    )
    report = duck.cli("gaps", "adverts", "--json", "--cycle", "7 days", now="2024-12-29").json
    assert [
        (g["group"], g["after"][:10], g["before"][:10], g["missed"]) for g in report["gaps"]
    ] == [("adverts[store=south]", str(weeks[19]), str(weeks[23]), 3)]
    assert (report["lost_min"], report["lost_max"]) == (3, 3)
