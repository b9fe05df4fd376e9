"""A mistake gives its file, line, cause and fix, and writes nothing. A variant is no mistake."""

import os
from datetime import date

import pytest

NOW = "2024-06-03"


def header(*lines, sql="select 1 as n"):
    """The header's lines are 2 and up."""
    return "\n".join(["/*---", *lines, "---*/", sql, ""])


def assert_reported(result, error, where, cause, fix):
    assert error["message"].count(f"{where}: ") == 1, error
    assert cause in error["message"]
    assert fix in error["fix"]
    assert f"{where}: " in result.stderr and f"fix: {error['fix']}" in result.stderr


def assert_refused(project, where, cause, fix):
    project.query("innocent", "select 1 as n")
    result = project.run(NOW, code=2)
    assert_reported(result, result.json["error"], where, cause, fix)
    assert not project.database.path.exists()


# The file, the line to blame, and words from the cause and from the fix.
QUERY_MISTAKES = {
    "misspelt_key": (header("every: day", "stratgy: window"), 3, "`stratgy`", "`strategy`?"),
    "misspelt_strategy": (header("strategy: apend"), 2, "`apend`", "`append`?"),
    "key_of_another_strategy": (header("lookback: 3"), 2, "takes no `lookback`", "window"),
    "repeated_key": (header("every: day", "every: hour"), 3, "`every`", ""),
    "empty_value": (header("every:"), 2, "needs a single value", "remove the key"),
    "no_space_after_colon": (header("strategy:window"), 2, "keys with values", "space"),
    "unclosed_list": (header("every: day", "depends_on: [a", "reach: 1"), 3, "bracket", ""),
    "misspelt_zone": (header("timezone: Europe/Pariss"), 2, "Pariss", "`Europe/Paris`?"),
    "unknown_period": (header("every: fortnight"), 2, "`fortnight`", "`week`"),
    "period_that_does_not_tile": (header("every: 7 minutes"), 2, "do not fit", "divide"),
    "impossible_date": (header("start: 2023-02-29"), 2, "2023-02-29", "real date"),
    "ambiguous_date": (header("start: 01/02/2024"), 2, "01/02/2024", "year first"),
    "end_before_start": (header("start: 2024-02-01", "end: 2024-02-01"), 3, "not after", "later"),
    "duration_without_unit": (header("delay: 6"), 2, "not a duration", "6 hours"),
    "endless_duration": (header("delay: 99999999999999999999 days"), 2, "not a duration", "unit"),
    "negative_count": (header("reach: -1"), 2, "`-1`", "whole number"),
    "reach_too_far": (header("reach: 10001"), 2, "10000", "accumulate"),
    "not_a_flag": (header("partial: maybe"), 2, "`maybe`", "true or false"),
    "adopt_without_start": (header("strategy: append", "adopt: true"), 3, "`start`", "start:"),
    "unknown_connection": (header("connection: defualt"), 2, "`defualt`", "`default`?"),
    "unknown_dependency": (header("depends_on: [inocent]"), 2, "`inocent`", "`innocent`?"),
    "built_in_parameter": (header("params: {start: 1}"), 2, "@start is built in", "another name"),
    "unclosed_header": ("\n/*---\nevery: day\n*/\nselect 1", 2, "never closes", "---*/"),
    "header_as_comment": ("-- strategy: window\nselect 1", 1, "looks like a header", "/*---"),
    "header_after_sql": ("select 1\n/*---\nstrategy: window\n---*/", 3, "header", "first"),
    "no_sql": ("/*---\n---*/ -- later", 2, "no SQL", "SELECT"),
    "unknown_parameter": ("select 1,\n\n  @strat_date", 3, "@strat_date", "`start_date`?"),
    "second_statement": ("select 1;\n\nselect 2;", 3, "second statement", "strategy: script"),
    "not_a_select": ("\ndelete from t", 2, "`delete`", "strategy: script"),
    "write_inside_with": ("with d as (\ndelete from t returning *) table d", 2, "SELECT", "script"),
    "commit_in_script": (
        header("strategy: script", sql="select 1;\ncommit"),
        5,
        "transac",
        "remove",
    ),
    "unclosed_string": ("select 1,\n'a\nb", 2, "string never closes", "quote"),
    "unclosed_comment": ("select 1\n/* /* */", 2, "comment never closes", "*/"),
    "unclosed_bracket": ("select\n(1 +\n(2)", 2, "never closes", "bracket"),
    "brackets_too_deep": ("select " + "(" * 5000 + "1" + ")" * 5000, 1, "nest", "split"),
    "undeclared_cut": ("select *\nfrom orders@", 2, "needs a time column", "time: COLUMN"),
    "cut_without_periods": ("select * from innocent@", 1, "needs a time column", "period_column"),
    "cut_of_a_with": ("with t as (select 1)\nselect * from t@", 2, "WITH", "inside"),
    "reads_itself": ("select *\nfrom q", 2, "its own table", "rename"),
    "not_utf8": (b"select 1,\n'caf\xe9'", 2, "UTF-8", "UTF-8"),
    "line_after_bom_and_crlf": ("\ufeff/*---\r\n---*/\r\nselect\r\n@nope", 4, "@nope", "params"),
}


@pytest.mark.parametrize("name", QUERY_MISTAKES)
def test_a_mistake_in_a_query_file(duck, name):
    text, line, cause, fix = QUERY_MISTAKES[name]
    duck.write("queries/q.sql", text)
    assert_refused(duck, f"queries/q.sql:{line}", cause, fix)


CONFIG_MISTAKES = {
    "misspelt_key": ("timezone: UTC\nsoruces: {}", 2, "`soruces`", "`sources`?"),
    "misspelt_source_key": ("sources:\n  t:\n    tiem: ts", 3, "`tiem`", "`time`?"),
    "city_as_zone": ("\ntimezone: New York", 2, "`New York`", "America/New_York"),
    "unknown_weekday": ("week_start: someday", 1, "`someday`", "monday"),
    "unset_variable": ("params:\n  a: ${TIDEMARK_UNSET}", 2, "TIDEMARK_UNSET", "export"),
    "unknown_engine": ("connections:\n  default: abacus:x", 2, "`default`", "duckdb:FILE"),
    "unknown_file_format": ("sources:\n  t: {file: t.xlsx}", 2, "format", "format: parquet"),
    "list_at_the_top": ("- timezone: UTC", 1, "keys with values", ""),
}


@pytest.mark.parametrize("name", CONFIG_MISTAKES)
def test_a_mistake_in_the_project_file(duck, name):
    text, line, cause, fix = CONFIG_MISTAKES[name]
    duck.write("tidemark.yaml", text + "\n")
    assert_refused(duck, f"tidemark.yaml:{line}", cause, fix)


@pytest.mark.parametrize(
    ("path", "size", "cause", "fix"),
    [
        ("queries/a.b.sql", 0, "without dots", "SCHEMA/TABLE.sql"),
        ("queries/a/b/c.sql", 0, "too deep", "SCHEMA/TABLE.sql"),
        ("queries/main/innocent.sql", 0, "also builds `innocent`", "rename"),
        ("queries/_tidemark/periods.sql", 0, "taken", "rename"),
        (f"queries/{'x' * 64}.sql", 0, "63 bytes", "shorten"),
        ("queries/huge.sql", 2**20, "1 MiB", "source"),
    ],
    ids=["dotted", "deep", "twin", "reserved", "long", "huge"],
)
def test_a_file_that_cannot_be_a_query(duck, path, size, cause, fix):
    duck.write(path, "select 1" + " " * size)
    assert_refused(duck, path, cause, fix)


def test_a_cycle_is_refused_and_spelt_out(duck):
    duck.query("a", "select * from b")
    duck.query("b", "select 1", depends_on=["c"])
    duck.query("c", "select * from a")
    assert_refused(duck, "queries/c.sql:3", "a -> b -> c -> a", "remove")


@pytest.mark.parametrize("upstream", [{"every": "week"}, {"timezone": "Asia/Tokyo"}])
def test_periods_that_do_not_nest_cannot_be_cut(duck, upstream):
    duck.query("up", "select 1 as n", strategy="append", **upstream)
    duck.query("down", "select n from up@", every="month")
    assert_refused(duck, "queries/down.sql:4", "do not nest", "same zone")


@pytest.mark.not_on("bigquery", "trino", reason="a script's errors have no line there")
def test_the_engine_s_errors_point_into_the_query_file(project):
    project.sql("create table events as select timestamptz '2024-06-01' as ts, 1 as n")
    project.config(sources={"events": {"time": "ts"}})
    if project.engine == "bigquery":
        project.proxy.mistakes_expected = True
    wording = {"bigquery": "Syntax error", "trino": "mismatched input"}
    # The fault is on the third line of each, after text that rendering makes longer.
    mistakes = {
        "syntax": (
            "select @start, n\nfrom events@\nwhere n = = 1",
            wording.get(project.engine, "syntax error"),
        ),
        "no_column": ("select @start, n\nfrom events@\nwhere nope = 1", "nope"),
        "no_table": ("select @start, n\nfrom events@\njoin nowhere on true", "nowhere"),
    }
    strategies = ["replace", "window", "view", "script"]
    for strategy in strategies:
        for name, (sql, _) in mistakes.items():
            project.query(f"{name}_{strategy}", sql, strategy=strategy, start="2024-05-01")

    result = project.run(NOW, code=1)

    for strategy in strategies:
        for name, (_, cause) in mistakes.items():
            query = f"{name}_{strategy}"
            assert_reported(result, result[query]["error"], f"{query}.sql:7", cause, "render")
    assert project.tables() == {"events"}
    assert {run["status"] for run in project.log()} == {"failed"}
    if not project.database.has_journal:
        assert project.rows("_tidemark.periods") == []


@pytest.mark.not_on("bigquery", reason="a failed dry run is a note there")
def test_plan_finds_sql_that_cannot_compile_unless_a_run_may_mend_it(project):
    project.sql("create table events as select timestamptz '2024-06-01' as ts, 1 as n")
    project.config(sources={"events": {"time": "ts"}})
    project.query("first", "select n from events")
    project.query("second", "select n from first")
    project.run(NOW)
    project.query("first", "select n, 2 as added from events")
    project.query("second", "select added from first")
    project.query("wrong", "select nope from events@", strategy="window", start="2024-05-01")

    result = project.plan(NOW, code=1)

    assert_reported(result, result["wrong"]["error"], "wrong.sql:5", "nope", "render")
    assert result["second"]["error"] is None


def test_a_wrong_time_column_points_at_its_declaration(project):
    project.sql("create table a (ordered_at timestamptz)", "create table b (day text)")
    project.config(sources="\n  a: {time: orderd_at}\n  b: {time: day}")
    project.query("of_a", "select count(*) as n from a@")
    project.query("of_b", "select count(*) as n from b@")

    result = project.run(NOW, code=2)

    assert_reported(result, result["of_a"]["error"], "tidemark.yaml:3", "orderd_at", "`ordered_at`")
    assert_reported(result, result["of_b"]["error"], "tidemark.yaml:4", "not a date", "cast")
    assert project.tables() == {"a", "b"}


def test_a_slip_in_the_year_does_not_start_millions_of_periods(duck):
    duck.query("q", "select 1 as n", strategy="append", every="minute", start="1024-06-01")

    result = duck.run(NOW, code=2)

    assert_reported(result, result["q"]["error"], "queries/q.sql:4", "a million", "later `start`")
    assert duck.tables() == set()


@pytest.mark.parametrize(
    ("command", "cause", "fix"),
    [
        ("stauts", "`stauts`", "`status`?"),
        ("run --froce", "--froce", "`--force`?"),
        ("status --force", "--force", "--json"),
        ("run dialy", "`dialy`", "`daily`?"),
        ("run --now yesterday", "--now", "2024-03-01"),
        ("run --jobs 0", "--jobs", "from 1"),
        ("run --set limit", "has no value", "name=value"),
        ("run --set limt=1", "@limt", "`limit`?"),
        ("rebuild", "too few", "rebuild NAME"),
        ("backfill daily", "range", "--from"),
        ("backfill daily --from 2024-06-01 --to 2024-06-01", "--to", "exclusive"),
        ("preview daily --last 7", "--last", "unit"),
    ],
)
def test_a_mistake_on_the_command_line(duck, command, cause, fix):
    duck.query("daily", "select @limit as n", strategy="append", params={"limit": 1})

    result = duck.cli(*command.split(), code=2)

    said, advised = result.stderr.split("fix: ")
    assert cause in said and fix in advised
    assert result.stdout == ""
    assert not duck.database.path.exists()


@pytest.mark.not_on("bigquery", "trino", reason="uses PostgreSQL's strings and operators")
def test_parameters_in_strings_names_and_comments_are_left_alone(project):
    project.sql("create table t as select timestamptz '2024-06-02 12:00:00' as ts")
    project.query("other", "select no_such_column")
    sql = r"""
        -- @unknown, from other
        select '@start' as "@start", $$@start$$ as a, $x$ $$ @end $x$ as b, e'\'@start' as c,
          'it''s @start; --' as d, /* @unknown /* nested */ from other@ */
          array[1, 2] @> array[1] as e, array[1] <@ array[1, 2] as f
        from t where ts >= @start
    """
    project.query("q", sql)

    project.run(NOW, code=1)

    assert project.rows("q", '"@start", a, b, c, d, e, f') == [
        ("@start", "@start", " $$ @end ", "'@start", "it's @start; --", True, True)
    ]


@pytest.mark.not_on("bigquery", reason="table names are case-sensitive")
def test_files_from_other_editors_and_in_other_cases_mean_the_same(project):
    project.sql("create table events as select timestamptz '2024-06-01 20:00:00' as ts")
    config = (
        "TimeZone: asia/tokyo\nConnections:\n  default: ${URL}\nSources:\n  Events: {Time: TS}\n"
    )
    project.write("tidemark.yaml", "\ufeff" + config.replace("\n", "\r\n"))
    plain = header("strategy: append", "start: 2024-06-01", sql="select count(*) n from events@")
    variants = {
        "windows.sql": "\ufeff" + plain.replace("\n", "\r\n"),
        "SHOUTED.SQL": plain.upper(),
        "licensed.sql": f"-- Copyright\n/* and terms */\n\n{plain};\n-- the end",
        "spaced.sql": plain.replace("/*---", "/* ---").replace("---*/", "--- */"),
    }
    for n, start in enumerate(
        ["2024/06/01", "20240601", "2024-6-1", "'2024-06-01 00:00'", "2024-05-31T15:00:00Z"]
    ):
        variants[f"start_{n}.sql"] = plain.replace("2024-06-01", start)
    for name, text in variants.items():
        project.write(f"queries/{name}", text)
    project.write("queries/notes.txt", "not SQL")
    os.symlink("nowhere", project.folder / "queries" / ".#windows.sql")

    result = project.run(NOW, env={"URL": project.database.url})

    assert len(result.json["queries"]) == len(variants)
    for name in variants:
        assert project.rows(name[:-4].lower()) == [(date(2024, 6, 1), 0), (date(2024, 6, 2), 1)]
