"""`tidemark query`, under its own name and as `dbq`."""

import csv
import io
import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from harness.bigquery_proxy import http_error
from harness.june import june_shop
from harness.project import ENVIRONMENT, PROGRAM, Result

S, E = "2015-07-08 17:00:00", "2015-07-08 18:00:00"
LEGACY = "SELECT * FROM [foo.bar@]"


@pytest.fixture
def bare(tmp_path):
    """Runs `query` in an empty folder, as `tidemark` or `dbq`."""
    (tmp_path / "dbq").symlink_to(PROGRAM)
    folder = tmp_path / "empty"
    folder.mkdir()

    def run(*arguments, name="tidemark", code=0, stdin=None, env=None):
        done = subprocess.run(
            [tmp_path / "dbq" if name == "dbq" else PROGRAM, "query", *arguments],
            cwd=folder,
            env=ENVIRONMENT | {"HOME": str(tmp_path)} | (env or {}),
            input=stdin,
            capture_output=True,
        )
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert result.code == code, result.text
        return result

    run.folder = folder
    return run


def values(project, sql, *flags, **options):
    rows = project.cli("query", sql, "--format", "json", *flags, **options).json["rows"]
    return [value for row in rows for value in row.values()]


@pytest.mark.parametrize("name", ["tidemark", "dbq"])
@pytest.mark.parametrize(
    ("flags", "decorator"),
    [
        ([], "-10800000-"),
        (["--beforeHour=3"], "-10800000-"),
        ([f"--startDate={S}"], "1436371200000-"),
        ([f"--startDate={S}", f"--endDate={E}"], "1436371200000-1436382000000"),
        ([f"--startDate={S}", "--tz=-9"], "1436338800000-"),
        ([f"--startDate={S}", f"--endDate={E}", "--tz=-9"], "1436338800000-1436349600000"),
        (["--beforeHour", "0.5", "--buffer", "2"], "-1800000-"),
        (["--beforeHour=0"], "-10800000-"),
        (["--beforeHour", "-2"], "-10800000-"),
        (["--beforeHour=9", "--startDate", S, "--buffer=0"], "1436374800000-"),
        (["--startDate", S, "--tz", "-9", "--buffer", "0.25"], "1436341500000-"),
        (["--startDate=", "--endDate="], "-10800000-"),
        ([f"-startDate={S}", "--dryRun=false"], "1436371200000-"),
        ([f"--endDate={E}"], "1436367600000-1436382000000"),
        (["--last", "90m"], "-5400000-"),
        (["--from", S, "--to", E, "--timezone", "Asia/Tokyo"], "1436338800000-1436349600000"),
    ],
)
def test_legacy_decorators(bare, name, flags, decorator):
    result = bare(LEGACY, *flags, "--onlyStatement", name=name)
    assert result.text == f"SELECT * FROM [foo.bar@{decorator}]\n"


def test_flags_may_come_first(bare):
    result = bare("--onlyStatement=true", "--tz", "-9", "--startDate", S, LEGACY, name="dbq")
    assert result.stdout == "SELECT * FROM [foo.bar@1436338800000-]\n"


@pytest.mark.parametrize(
    ("flags", "shift"),
    [
        (["--tz=-9"], "-9, 'HOUR'"),
        ([], "0, 'HOUR'"),
        (["--tz=-5.5"], "-330, 'MINUTE'"),
        (["--timezone=America/New_York"], "4, 'HOUR'"),
    ],
)
def test_tz_is_always_rewritten(bare, flags, shift):
    sql = f"{LEGACY} WHERE _tz({S}) <= time AND time <= _TZ('{E}')"
    assert bare(sql, *flags, "--onlyStatement", name="dbq").stdout.endswith(
        f"WHERE DATE_ADD('{S}', {shift}) <= time AND time <= DATE_ADD('{E}', {shift})\n"
    )


def test_only_placeholders_are_rewritten(bare):
    sql = """-- [a.b@]
        SELECT 'x@y.org', "[a.b@]", '_tz(1)' FROM [my-project:a.b_20150708{0}], [a.c@1-2] // [a.b@]
        JOIN [a.d$20150708{0}] # [a.b@]
    """
    result = bare(sql.format("@"), "--onlyStatement", name="dbq")
    assert result.stdout == sql.format("@-10800000-") + "\n"


@pytest.mark.parametrize("sql", ["SELECT * FROM [foo.bar]", "select 'a@b' from foo.bar"])
def test_dbq_refuses_a_statement_without_a_placeholder(bare, sql):
    result = bare(sql, "--onlyStatement", name="dbq", code=1)
    assert "no @ placeholder" in result.stderr and result.stdout == ""
    assert bare(sql, "--onlyStatement").stdout == sql + "\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([LEGACY, "--gflags=--project_id=x"], "--onlyStatement"),
        ([LEGACY, "--cflags", "--batch"], "--onlyStatement"),
        ([LEGACY, "--startDate=yesterday"], "--startDate"),
        ([LEGACY, f"--startDate={E}", f"--endDate={S}"], "ends before it begins"),
        ([LEGACY, "--tz=JST"], "--tz: `JST`"),
        ([LEGACY, "--beforeHour=nan"], "--beforeHour"),
        ([LEGACY, "--buffer=-1"], "--buffer"),
        ([LEGACY, "--tz=-9", "--timezone=Asia/Tokyo"], "give one"),
        ([LEGACY, "--last=1h", f"--from={S}"], "give one"),
        ([LEGACY, "--format=xml"], "table, csv or json"),
        ([LEGACY, "--max-cost=lots"], "--max-cost"),
        ([f"{LEGACY} WHERE _tz(noon) < t"], "_tz()"),
        ([f"{LEGACY} WHERE _tz("], "never closes"),
        ([LEGACY], "which BigQuery project"),
        ([LEGACY, "--connection=duckdb:a.duckdb"], "not BigQuery"),
        ([LEGACY, "--connection=cloud"], "no project here"),
        (["select 1 from a@; select 2"], "one statement"),
        ([" -- nothing\n"], "no SQL"),
    ],
)
def test_mistakes_fail_and_say_why(bare, arguments, message):
    env = {"CLOUDSDK_CONFIG": str(bare.folder)}
    assert message in bare(*arguments, name="dbq", code=2, env=env).stderr


@pytest.mark.parametrize(
    ("url", "flags", "bound"),
    [
        ("postgresql://127.0.0.1:1/x", [], "\"ts\" >= timestamptz '2015-07-08 17:00:00+00'"),
        ("duckdb:none.duckdb", ["--column-type=date"], "\"ts\" >= date '2015-07-08'"),
        ("bigquery://p/d", ["--buffer=1"], "`ts` >= timestamp '2015-07-08 16:00:00+00'"),
    ],
)
def test_only_the_statement_needs_no_database(bare, url, flags, bound):
    flags = [*flags, "--onlyStatement", "--connection", url, "--column=ts", "--from", S]
    result = bare("select * from a.b@", *flags)
    assert result.text == f"select * from (select * from a.b where {bound}) as b\n"
    assert not list(bare.folder.iterdir())


def test_modern_cuts_on_every_engine(project):
    shop = june_shop(project)
    sql = "select orders.amount from orders@ order by 1"
    assert values(shop, sql, "--from=2024-06-02 12:00", "--to=2024-06-04 12:00") == [2, 3]
    assert values(shop, sql, "--from=2024-06-08") == [8, 9]
    assert values(shop, sql, "--last=2 days", now="2024-06-05") == [3, 4]

    # The default buffer is for legacy decorators alone.
    tokyo = ["--startDate=2024-06-02 21:30:00", "--endDate=2024-06-03 21:30:00", "--tz=-9"]
    assert values(shop, sql, *tokyo) == [3]
    assert values(shop, sql, *tokyo, "--buffer=1") == [2, 3]

    result = shop.cli("query", sql, "--format=csv", now="2024-06-05 14:00")
    assert result.stdout == "amount\n5\n" and "last 3 hours" in result.stderr


def test_parameters_and_tz_in_modern_sql(project):
    shop = june_shop(project)
    sql = """select amount from orders where ts >= @start and ts < @end and amount <> @skip
        and ts < _tz(2024-06-05 21:00:00) order by 1"""
    flags = ["--from=2024-06-02", "--to=2024-06-09", "--timezone=Asia/Tokyo", "--set=skip=3"]
    assert values(shop, sql, *flags) == [2, 4]


@pytest.mark.not_on("bigquery", "trino", reason="its types are spelt for the local engines")
def test_dates_and_times_without_a_zone(project):
    june_shop(project).sql(
        "create table days as select cast(ts as date) as d, cast(ts as timestamp) as wall, amount"
        " from orders"
    )
    sql = "select amount from days@ order by 1"
    hours = ["--from=2024-06-02 20:00", "--to=2024-06-03 20:00"]
    assert "--column d or wall" in project.cli("query", sql, code=2).stderr
    assert "no date or timestamp" in project.cli("query", sql, "--column=amount", code=2).stderr
    assert values(project, sql, *hours, "--column=d") == [2, 3]
    assert values(project, sql, "--from=2024-06-02", "--to=2024-06-03", "--column=d") == [2]
    assert values(project, sql, *hours, "--column=orders=ts,days=wall") == [3]

    tokyo = [*hours, "--column=wall", "--timezone=Asia/Tokyo"]
    assert "--column-timezone" in project.cli("query", sql, *tokyo, code=2).stderr
    assert values(project, sql, *tokyo, "--column-timezone=UTC") == [2]


def test_a_file_source_and_a_built_table(duck):
    duck.write("sales.csv", "ts,amount\n2024-06-01 10:00:00,1\n2024-06-02 10:00:00,2\n")
    duck.config(sources={"sales": {"file": "sales.csv", "time": "ts"}})
    assert values(duck, "select amount from sales@", "--from=2024-06-02") == [2]
    assert values(duck, "select max(sales.amount) from sales") == [2]
    assert not duck.database.path.exists()

    duck.query("daily", "select max(amount) as top from sales@", strategy="window")
    duck.run("2024-06-03")
    assert values(duck, "select top from daily@", "--to=2024-06-02") == [1]


def test_json_keeps_values(project):
    sql = """select 9007199254740993 as big, 1.5 as n, true as yes, cast(null as date) as none,
        'é "q"' as t, date '2024-06-01' as d"""
    assert values(project, sql) == [9007199254740993, 1.5, True, None, 'é "q"', "2024-06-01"]
    empty = project.cli("query", "select 1 as a from (select 1) as t where false", "--json").json
    assert empty["rows"] == [] and [column["name"] for column in empty["columns"]] == ["a"]


def test_csv_disarms_formulas_and_keeps_numbers(bare):
    texts = ["=1+1", "+a", "-2+3", "@a", "\t=1", " =1", "-5", "+1.5e3", 'a,"b"\nc', "a;=1", ""]
    cells = ", ".join(f"'{text}' as c{i}" for i, text in enumerate(texts))
    output = bare(f'select -3 as "=h", -0.25 as "=h", {cells}, null as z', "--format=csv").stdout
    heading, row = csv.reader(io.StringIO(output))
    assert heading[:2] == ["'=h", "'=h_1"]
    assert row == ["-3", "-0.25", *(f"'{text}" for text in texts[:6]), *texts[6:], ""]
    assert output.endswith(',"a;=1","",\n')


def test_a_table_is_aligned_and_hides_control_codes(bare):
    sql = "\ufeff-- from a file\r\nfrom (values (5, 'a' || chr(27)), (100, null)) t(n, s);\r\n"
    result = bare("-", stdin=sql.encode())
    assert result.stdout == "  n  s\n  5  a\\x1b\n100  NULL\n"
    assert result.stderr.startswith("2 rows in ")


@pytest.mark.not_on("bigquery", "trino", reason="they compute a whole result first")
def test_results_stream(project):
    endless = (
        "from range(1000000000000) as t(n)"
        if project.engine == "duckdb"
        else "select generate_series(0, 1000000000000) as n"
    )
    assert values(project, endless, "--limit=3") == [0, 1, 2]
    with project.start("query", endless, "--format=csv") as process:
        assert [process.stdout.readline() for _ in range(2)] == ["n\n", "0\n"]
        process.stdout.close()
        assert process.wait(60) == 0


def test_an_error_after_some_rows_leaves_valid_json(pg):
    sql = "select\n 1 / (9000 - n) from generate_series(1, 9999) as n"
    result = pg.cli("query", sql, "--json", code=1)
    assert result.json["rows"] and "division by zero" in result.json["error"]["message"]
    assert "statement:3:" in pg.cli("query", "-- a\nselect\nnope", code=1).stderr


def test_duckdb_is_only_written_on_request(duck):
    june_shop(duck).query("daily", "select max(amount) as top from orders@", strategy="window")
    duck.run("2024-06-04")
    before = duck.database.path.read_bytes()
    for sql in ["drop schema _tidemark cascade", "with a as (select 1) delete from orders"]:
        assert "--write" in duck.cli("query", sql, code=1).stderr
    duck.cli("query", "explain analyze delete from _tidemark.runs", code=1)
    assert duck.database.path.read_bytes() == before

    duck.cli("query", "delete from orders where amount > 1 returning amount", "--write", "-n", "1")
    assert duck.rows("orders", "amount") == [(1,)]


def test_a_server_is_written_but_not_its_ledger(pg):
    june_shop(pg).query("daily", "select max(amount) as top from orders@", strategy="window")
    pg.run("2024-06-04")
    assert "ledger" in pg.cli("query", "truncate _tidemark.runs", code=1).stderr
    assert "8 rows changed" in pg.cli("query", "delete from orders where amount > 1").stderr
    assert pg.log() and pg.rows("orders", "amount") == [(1,)]


def test_no_stray_database_is_left(bare):
    typo = "--connection=duckdb:typo.duckdb"
    assert bare("select 1 as a", "--format=csv").stdout == "a\n1\n"
    assert "does not exist" in bare("select 1", typo, code=2).stderr
    assert "no database here" in bare("create table t (a int)", code=2).stderr
    bare("insert into t values (1)", typo, "--write", code=1)
    bare("select 1", typo, "--write")
    assert not list(bare.folder.iterdir())

    bare("create table t as select 7 as a", typo, "--write")
    env = {"TIDEMARK_CONNECTION": "duckdb:typo.duckdb"}
    assert json.loads(bare("from t", "--json", env=env).stdout)["rows"] == [{"a": 7}]


def test_the_default_range_follows_the_real_clock(duck):
    times = [datetime.now(UTC) - timedelta(hours=hours) for hours in (2, 4)]
    duck.sql(f"create table t as select unnest(['{times[0]}', '{times[1]}']::timestamptz[]) as ts")
    assert values(duck, "select count(*) from t@", "--column=ts") == [1]


@pytest.mark.parametrize(
    "files",
    [
        {".bigqueryrc": "project_id = mine\n\n[query]\n--use_legacy_sql=true\n"},
        {"active_config": "work", "configurations/config_work": "[core]\nproject = mine\n"},
    ],
)
def test_dbq_uses_the_project_that_bq_would(bq, bare, tmp_path, files):
    (tmp_path / "configurations").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    bq.proxy.on(http_error(400, "invalidQuery", "no such table"), sql="foo.bar", times=2)
    env = bq.database.environment | {"CLOUDSDK_CONFIG": str(tmp_path)}
    assert "no such table" in bare(LEGACY, name="dbq", code=1, env=env).stderr

    sent = [request for request in bq.proxy.requests if bq.proxy.statement(request)][-1]
    assert "/projects/mine/" in sent.path and bq.proxy.query(sent)["useLegacySql"]
    assert bq.proxy.statement(sent) == "SELECT * FROM [foo.bar@-10800000-]"
