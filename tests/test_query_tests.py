"""`tidemark test`."""

import re
import signal
import textwrap

import pytest
from harness.catalog import contents, schemas
from harness.faults import fault
from harness.june import june_shop
from harness.project import ROOT

LATE = """
    steps:
      - now: 2024-03-03
        insert:
          orders:
            - { id: 1, ts: 2024-03-01 09:00, amount: 1.5 }
            - { id: 2, ts: 2024-03-01 23:30, amount: 2 }
            - { id: 3, ts: 2024-03-02 12:00, amount: 4 }
        expect: [{ amount: 7.5 }]
      - now: 2024-03-09
        insert: { orders: { id: 4, ts: 2024-03-01 10:00, amount: 100 } }
        update: { orders: { where: { id: 3 }, set: { amount: 40 } } }
        delete: { orders: { id: 2 } }
        expect: [{ amount: 141.50 }]
"""


def write(project, name, text):
    project.write(f"tests/{name}.yaml", textwrap.dedent(text).lstrip())


def try_one(project, *arguments, code=0):
    (result,) = project.cli("test", "--json", *arguments, code=code).json["tests"]
    return result


def define(project):
    project.config(sources={"orders": {"time": "ts"}})
    project.query("daily", "select sum(amount) as amount from orders@", strategy="window")
    project.query(
        "total", "select amount from daily@", strategy="accumulate", combine={"amount": "sum"}
    )
    return project


@pytest.fixture
def shop(duck):
    return define(duck)


@pytest.mark.core
def test_it_runs_the_upstream_over_late_rows_and_touches_nothing_real(project, tmp_path):
    define(june_shop(project))
    write(project, "total", LATE)
    before, layout = contents(project), schemas(project)
    (temporary := tmp_path / "temporary").mkdir()

    result = project.cli("test", env={"TMPDIR": str(temporary)})
    assert "passed  tests/total.yaml  2 steps" in result.stdout
    assert (contents(project), schemas(project)) == (before, layout)
    assert not list(temporary.iterdir())


def test_a_failure_shows_the_rows_that_differ(project):
    define(project)
    layout = schemas(project)
    write(
        project,
        "daily",
        """
        steps:
          - now: 2024-03-04
            insert:
              orders: [{ ts: 2024-03-01 09:00, amount: 1 }, { ts: 2024-03-03 09:00, amount: 3 }]
            expect:
              - { period: 2024-03-01, amount: 1 }
              - { period: 2024-03-01, amount: 1 }
              - { period: 2024-03-02, amount: 0 }
              - { period: 2024-03-03, amount: 3.0 }
        """,
    )
    result = try_one(project, code=1)
    assert (result["status"], result["line"]) == ("failed", 2)
    assert result["missing"] == [
        {"period": "2024-03-01", "amount": "1"},
        {"period": "2024-03-02", "amount": "0"},
    ]
    assert result["unexpected"] == [{"period": "2024-03-02", "amount": None}]
    assert schemas(project) == layout


def test_values_keep_their_types_and_times_are_local(project):
    project.config(timezone="Asia/Tokyo", sources={"things": {"time": "seen"}})
    sql = "select seen, code, note, flag, born, part / 3 as third from things@"
    project.query("copy", sql, strategy="append")
    write(
        project,
        "copy",
        """
        tables: { things: { columns: { part: double } } }
        steps:
          - now: 2024-03-03
            insert:
              things:
                - { seen: 2024-03-01 00:30, code: 007, note: "it's \\\\ ; --", flag: true, part: 1 }
                - { seen: "2024-03-01T16:00:00Z", code: "8", note: "null", born: 2000-01-31 }
            expect:
              - period: 2024-03-01
                seen: 2024-02-29T15:30:00Z
                code: "007"
                note: it's \\ ; --
                flag: TRUE
                third: 0.33333333333
              - { period: 2024-03-02, seen: 2024-03-02 01:00, code: 8, note: "null",
                  born: 2000-01-31 }
        """,
    )
    project.cli("test")


def test_rows_may_stand_for_an_upstream_table_and_come_from_files(shop):
    shop.write("tests/days.csv", "\ufeffPeriod;Amount\r\n2024-03-01;5\r\n2024-03-02;6\r\n")
    shop.write("tests/sum.csv", "amount\n11\n")
    steps = "steps: [{ now: 2024-03-03, insert: { daily: tests/days.csv }, expect: tests/sum.csv }]"
    write(shop, "other", f"query: total\n{steps}")
    assert try_one(shop)["status"] == "passed"

    shop.write("tests/sum.csv", "amount\n12\n")
    assert re.search(r"missing +12\n +unexpected +11\n", shop.cli("test", code=1).stdout)
    assert not shop.database.path.exists()


def test_it_takes_params_and_a_start_and_can_expect_a_check_to_fail(shop):
    (shop.folder / "queries/total.sql").unlink()
    sql = "select count(*) * @times as n from orders@"
    checks = {"sql": ["select * from @result where n > 10"]}
    shop.query(
        "daily",
        sql,
        strategy="window",
        start="2000-01-01",
        params={"times": 1},
        checks=checks,
        to="out",
    )
    text = """
        params: { times: 10 }
        start: 2024-03-01
        steps:
          - { now: 2024-03-02, insert: { orders: { ts: 2024-03-01 09:00 } }, expect: { n: 10 } }
          - now: 2024-03-02
            insert: { orders: { ts: 2024-03-01 10:00 } }
            fails: check
            expect: { n: 10 }
    """
    write(shop, "daily", text)
    shop.cli("test")
    assert not (shop.folder / "out").exists()
    write(shop, "daily", text.replace("03-01 10:00", "03-02 10:00"))
    assert "should have failed" in try_one(shop, code=1)["error"]["message"]
    write(shop, "daily", text.replace("fails: check", ""))
    assert "`daily` failed" in try_one(shop, code=1)["error"]["message"]


def test_a_sync_gets_its_rows_on_its_source(pg):
    pg.config(connections={"default": "duckdb:local.duckdb", "shop": pg.database.url})
    pg.query("orders", "select * from orders", strategy="sync", cursor="id", **{"from": "shop"})
    layout = schemas(pg)
    write(
        pg,
        "orders",
        "steps: [{ now: 2024-03-03, insert: { orders: { id: 1 } }, expect: { id: 1 } }]",
    )
    pg.cli("test")
    assert schemas(pg) == layout


def test_an_interrupted_test_still_cleans_up(pg):
    define(pg)
    write(pg, "total", LATE)
    layout = schemas(pg)
    interrupt = fault(f"!kill -{signal.SIGINT.value} $PPID; sleep 0.3", match="update ")
    pg.cli("test", env=interrupt, code=130)
    assert schemas(pg) == layout


def test_names_and_paths_choose_the_tests(shop):
    for name in ("total", "daily.one", "daily.two"):
        write(shop, name, "steps: []")

    def chosen(*names):
        tests = shop.cli("test", "--json", *names, code=2).json["tests"]
        return [test["file"].removeprefix("tests/").removesuffix(".yaml") for test in tests]

    assert chosen() == chosen("+total") == ["daily.one", "daily.two", "total"]
    assert chosen("daily") == ["daily.one", "daily.two"]
    assert chosen("tests/daily.two.yaml") == ["daily.two"]
    shop.query("untested", "select 1 as n")
    assert "no tests" in shop.cli("test", "untested", code=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("orders", "order", "reads `orders`, and the test has no rows for it"),
        ("expect:", "expected:", "total.yaml:8: unknown key `expected`"),
        ("now: 2024-03-09", "now: 2024-03-01", "total.yaml:9: the clock goes back"),
        ("{ id: 2 }", "{ id: 9 }", "total.yaml:12: no row of `orders`"),
        ("{ id: 2 }", "{ ids: 2 }", "did you mean `id`?"),
        ("03-02 12:00", "02-30 12:00", "total.yaml:7: `ts` of `orders`"),
        ("amount: 1.5", "amount: 1,5", "total.yaml:5: `5` is read as a column"),
        ("amount: 1.5", "amount:1.5", "a space after each colon"),
        ("[{ amount: 7.5 }]", "", "write [] for none"),
        ("[{ amount: 7.5 }]", "gone.csv", "`gone.csv` is not a CSV"),
        ("steps:", "tables: { rates: {} }\nsteps:", "does not read these rows of `rates`"),
        ("steps:", "query: totals\nsteps:", "total.yaml:1: no query is named `totals`"),
    ],
)
def test_a_mistake_in_the_file_is_placed(shop, old, new, cause):
    shop.write("tests/total.yaml", textwrap.dedent(LATE).lstrip().replace(old, new))
    assert cause in shop.cli("test", code=2).stdout


@pytest.mark.parametrize(
    ("sql", "header"),
    [
        ("delete from orders", {"strategy": "script"}),
        ("select * from @file", {"fetch": "http://127.0.0.1:1/rows.csv"}),
        ("select * from read_csv('real.csv')", {}),
    ],
)
def test_what_could_reach_real_data_is_refused(duck, sql, header):
    duck.query("risky", sql, **header)
    write(duck, "risky", "steps: [{ now: 2024-03-03, expect: [] }]")
    assert "cannot run in a test" in duck.cli("test", code=2).stdout


def test_the_test_that_init_writes_and_the_manuals_pass(duck):
    duck.cli("init", "fresh")
    duck.folder /= "fresh"
    (example,) = re.findall(
        r"```yaml\n(steps:.*?)```", (ROOT / "docs/testing.md").read_text(), re.S
    )
    duck.write("tests/daily_revenue.manual.yaml", example)
    assert "2 passed" in duck.cli("test").stdout
