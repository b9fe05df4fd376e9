"""Each limit in docs/limits.md is refused just past its value, and not at it."""

import pytest

NOW = "2024-06-01"


def header(lines, sql="select 1"):
    return f"/*---\n{lines}\n---*/\n{sql}"


def numbered(pattern, count):
    return ", ".join(pattern.replace("#", str(n)) for n in range(count))


LIMITS = {
    "file size": (2**20, "at most 1 MiB", lambda n: "select 1".ljust(n)),
    "yaml depth": (32, "more than 32 deep", lambda n: header("[" * n + "]" * n)),
    "yaml keys": (
        10_000,
        "over 10000 keys",
        lambda n: header(f"params: {{{numbered('p#: 1', n)}}}"),
    ),
    "brackets": (199, "more than 199 deep", lambda n: f"select {'(' * n}1{')' * n}"),
    "table names": (2000, "over 2000 table", lambda n: f"from {numbered('t#', n)}"),
    "for_each": (
        10_000,
        "over 10000 values",
        lambda n: header(f"strategy: append\nfor_each: {{s: [{numbered('#', n)}]}}"),
    ),
    "reach": (10_000, "10000", lambda n: header(f"strategy: window\nreach: {n}")),
    "cron": (
        1000,
        "1000",
        lambda n: header(f"cron: {'0' * (n % 2)}{'0,' * (n // 2 - 5)}10 * * * *"),
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_query_file(duck, name):
    """Naming no query makes it stop once the project has loaded."""
    limit, refusal, text = LIMITS[name]
    duck.write("queries/big.sql", text(limit))
    assert refusal not in duck.cli("render", "other", code=2).stderr
    duck.write("queries/big.sql", text(limit + 1))
    message = duck.cli("render", "other", code=2).stderr
    assert "queries/big.sql" in message and refusal in message and "fix: " in message


@pytest.mark.parametrize("command", [["run"], ["plan"], ["preview", "big", "--from", "1900-01-01"]])
def test_too_many_periods(duck, command):
    duck.query("big", "select @start as t", strategy="window", every="minute", start="1900-01-01")
    result = duck.cli(*command, now=NOW, code=None)
    assert result.code in (1, 2) and "periods" in result.text and "fix: " in result.text
    assert "big" not in duck.tables()
