"""Names, globs and +, for the commands that take names."""

import pytest
from harness.june import june


@pytest.fixture
def graph(duck):
    duck.query("a", "select 1 as n")
    duck.query("b", "select * from a")
    duck.query("side", "select * from a")
    duck.query("sales.c", "select * from b, sales.other")
    duck.query("sales.other", "select 1 as m")
    duck.query("each", "select 1 as n", depends_on="sales.c", for_each={"x": ["p*", "q+"]})
    return duck


EACH = "each[x=p*] each[x=q+]"


@pytest.mark.parametrize(
    ("names", "selected"),
    [
        ("B", "b"),
        ("+b", "a b"),
        ("b+", f"b sales.c {EACH}"),
        ("+b+", f"a b sales.c {EACH}"),
        ("+sales.c", "a b sales.c sales.other"),
        ("SALES.* ?", "a b sales.c sales.other"),
        ("+s*e", "a side"),
        ("./queries/b.sql queries/sales/*", "b sales.c sales.other"),
        ("each", EACH),
        ("each[x=q+]", "each[x=q+]"),
        ("each[x=q*]", "each[x=q+]"),
    ],
)
def test_names_select(graph, names, selected):
    status = graph.cli("status", "--json", *names.split()).json
    assert sorted(query["name"] for query in status["queries"]) == sorted(selected.split())


def test_every_command_takes_them(graph):
    assert len(graph.run(june(2), "+sales.c", "-j1").json["queries"]) == 4
    assert {run["query"] for run in graph.log("+b")} == {"a", "b"}
    redone = graph.cli(
        "backfill", "+b", "--from", "2024-06-01", "--json", "--dry-run", now=june(2), code=None
    )
    assert [query["name"] for query in redone.json["queries"]] == ["a", "b"]
    assert "from a" in graph.cli("render", "si*").stdout
    assert "takes one query" in graph.cli("render", "+b", code=2).stderr


@pytest.mark.parametrize(
    ("name", "cause"), [("z*", "no query matches"), ("+sides", "`side`?"), ("+", "no query")]
)
def test_a_name_that_selects_nothing_is_refused(graph, name, cause):
    assert cause in graph.cli("run", "a", name, code=2).stderr
