"""`import`: BigQuery's scheduled queries become query files. Where their SQL is portable, the
files are then run on DuckDB."""

import json
from datetime import UTC, date, datetime

import pytest
import yaml

NOW = "2024-06-10 12:00"
DAILY = "select @run_date as day, @run_time as meant"


def at(day, hour=3):
    return datetime(2024, 6, day, hour, tzinfo=UTC)


def config(query=DAILY, table="t", disposition="WRITE_APPEND", field="", **more):
    params = {"query": query}
    if table:
        params["destination_table_name_template"] = table
        params |= {"write_disposition": disposition, "partitioning_field": field}
    return {
        "name": "projects/shop/locations/us/transferConfigs/1",
        "displayName": "Daily job",
        "dataSourceId": "scheduled_query",
        "destinationDatasetId": "main" if table else "",
        "datasetRegion": "us",
        "schedule": "every day 03:00",
        "params": params,
        "state": "SUCCEEDED",
    } | more


def numbered(*configs):
    return [each | {"name": f"{each['name']}{number}"} for number, each in enumerate(configs)]


@pytest.fixture
def empty(duck):
    (duck.folder / "tidemark.yaml").unlink()
    return duck


def bring(project, document, *arguments, **options):
    project.write(
        "configs.json", document if isinstance(document, str | bytes) else json.dumps(document)
    )
    return project.cli("import", "configs.json", "--json", *arguments, now=NOW, **options)


def bring_one(project, document, *arguments):
    """What became of the config, with its file's header and SQL."""
    (query,) = bring(project, document, *arguments).json["queries"]
    header, sql = (project.folder / query["file"]).read_text().split("\n/*---")[1].split("---*/\n")
    return query | {"header": yaml.safe_load(header), "sql": sql, "notes": " ".join(query["notes"])}


def bring_here(project, document):
    return bring_one(project, document, "--connection", "default")


def test_append_takes_over_from_the_next_firing_and_keeps_the_old_rows(duck):
    duck.config(timezone="Asia/Tokyo")
    duck.sql(f"create table t as select date '2024-06-10' as day, timestamptz '{at(10)}' as meant")
    window = {"startTime": "2020-01-01T03:00:00Z", "endTime": "2024-06-13T03:00:00Z"}

    query = bring_here(duck, config(scheduleOptions=window))

    assert (query["strategy"], query["first_run"]) == ("append", "2024-06-11T03:00:00Z")
    assert duck.run(NOW)["t"]["periods"] == 0
    duck.run("2024-06-20")
    duck.run("2024-06-21")
    assert duck.rows("t", "day, meant") == [(date(2024, 6, day), at(day)) for day in (10, 11, 12)]


def test_truncate_replaces_the_table_at_each_firing(duck):
    duck.sql("create table t as select 'old' as day")

    bring_here(duck, config(disposition="WRITE_TRUNCATE", field="day"))

    duck.run("2024-06-11 02:59")
    assert duck.rows("t") == [("old",)]
    duck.run("2024-06-13 04:00")
    assert duck.rows("t") == [(date(2024, 6, 13), at(13))]


def test_appending_the_present_never_fakes_a_missed_run(duck):
    duck.sql("create table stock as select 5 as n", "create table t as select 4 as n")

    bring_here(duck, config("select n from stock;"))

    for now in (NOW, "2024-06-11 03:00", "2024-06-15 03:00"):
        duck.run(now)
    assert duck.rows("t", "n, period") == [(4, None), (5, at(11)), (5, at(15))]


def test_dated_tables_become_one_table(duck):
    duck.sql("create table t_20240610 as select 1 as n")

    bring_here(duck, config(DAILY + "; -- done", "t_{run_date}", "WRITE_TRUNCATE"))

    duck.run("2024-06-12 03:00")
    assert duck.rows("t", "partition_date, meant") == [(date(2024, 6, d), at(d)) for d in (11, 12)]
    assert duck.rows("t_20240610") == [(1,)]


def test_yesterdays_partition_is_a_daily_window(duck):
    duck.sql("create table t as select date '2024-06-09' as day")
    template = 't${run_time-24h|"%Y%m%d"}'

    query = bring_here(
        duck, config("select @run_date - 1 as day", template, "WRITE_TRUNCATE", "day")
    )

    assert (query["strategy"], query["header"]["every"]) == ("window", "day")
    duck.run("2024-06-12 03:00")
    assert duck.rows("t") == [(date(2024, 6, day),) for day in (9, 10, 11)]


def test_dml_runs_once_for_each_firing_from_now_on(duck):
    duck.sql("create table log (meant timestamptz)")

    query = bring_here(duck, config("insert into log values (@run_time)", table=None))

    assert (query["file"], query["strategy"]) == ("queries/daily_job.sql", "script")
    for now in (NOW, "2024-06-12 03:00", "2024-06-12 04:00"):
        duck.run(now)
    assert duck.rows("log") == [(at(11),), (at(12),)]


@pytest.mark.parametrize(
    ("settings", "cron", "first"),
    [
        (
            {"schedule": "every 24 hours", "nextRunTime": "2024-06-01T17:45:10Z"},
            "every day 17:45",
            "10T17:45",
        ),
        (
            {"schedule": None, "scheduleOptions": {"startTime": "2024-06-20T08:00:00Z"}},
            "every day 08:00",
            "20T08:00",
        ),
        (
            {"schedule": "every 15 minutes", "nextRunTime": "2024-06-01T17:45:00Z"},
            "every 15 minutes",
            "10T12:15",
        ),
        (
            {"schedule": "every 5 hours", "nextRunTime": "2024-06-10T01:07:00Z"},
            "every 5 hours from 2024-06-10 01:07",
            "10T16:07",
        ),
        (
            {"scheduleOptionsV2": {"timeBasedSchedule": {"schedule": "3rd mon of month 15:30"}}},
            "3rd mon of month 15:30",
            "17T15:30",
        ),
    ],
)
def test_schedules_keep_their_times(empty, settings, cron, first):
    query = bring_one(empty, config(**settings))
    assert (query["header"]["cron"], query["first_run"]) == (cron, f"2024-06-{first}:00Z")


@pytest.mark.parametrize(
    ("settings", "file", "strategy", "adopts", "sql"),
    [
        ({"table": "t${run_date}", "field": "day"}, "t", "window", True, DAILY),
        ({"table": "t${run_date}"}, "t_runs", "window", False, "@run_date as partition_date"),
        (
            {"table": 't_{run_time+1.5h|"%Y%m%d%H"}'},
            "t",
            "window",
            False,
            "format_timestamp('%Y%m%d%H', timestamp_add(@run_time, interval 5400 second))",
        ),
        (
            {"table": "t${run_date}", "field": "day", "schedule": "every 1 hours"},
            "t",
            "script",
            False,
            "by source and date(t.`day`) = @run_date then delete",
        ),
        ({"query": "select * from `shop.main.t`"}, "t", "script", False, "merge into `main.t`"),
        (
            {"query": "select * from main.t", "disposition": "WRITE_APPEND"},
            "t",
            "script",
            False,
            "insert into `main.t`",
        ),
        ({"table": "Sales"}, "sales", "replace", False, DAILY),
        ({"table": "../../up"}, "up", "replace", False, DAILY),
    ],
)
def test_destinations(empty, settings, file, strategy, adopts, sql):
    query = bring_one(empty, config(**{"disposition": "WRITE_TRUNCATE"} | settings))

    assert (query["file"], query["strategy"]) == (f"queries/{file}.sql", strategy)
    assert query["header"].get("adopt", False) == adopts
    assert sql in query["sql"]
    assert yaml.safe_load((empty.folder / "tidemark.yaml").read_text()) == {
        "connections": {"default": "bigquery://shop/main?location=us"}
    }


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"disabled": True}, "disabled in BigQuery"),
        ({"scheduleOptionsV2": {"manualSchedule": {}}}, "on demand"),
        ({"scheduleOptions": {"disableAutoScheduling": True}}, "on demand"),
        ({"scheduleOptions": {"endTime": "2024-01-01T00:00:00Z"}}, "has ended"),
        ({"schedule": "now and then"}, "now and then"),
        ({"disposition": "WRITE_EMPTY"}, "choose a `strategy`"),
        ({"table": "t_{run_day}"}, "not understood"),
        (
            {"table": "t_{run_date}", "disposition": "WRITE_TRUNCATE", "schedule": "every 1 hours"},
            "several runs",
        ),
        ({"query": "#legacySQL\nselect 1 from [a.b]"}, "legacy SQL"),
        ({"query": "select @unknown"}, "@unknown"),
        ({"query": "select 'open"}, "its SQL:1"),
        ({"query": "declare n int64; select n", "table": None}, "procedure"),
    ],
)
def test_what_cannot_run_as_it_is_is_written_disabled(empty, settings, reason):
    query = bring_one(empty, config(**settings))

    assert query["status"] == "disabled" and reason in query["notes"]
    assert not list(empty.folder.glob("queries/*.sql"))

    parked = empty.folder / query["file"]
    parked.rename(parked.with_suffix(""))
    assert "`CHOOSE` is not a date" in empty.cli("status", code=2).stderr


def test_it_names_what_it_leaves_behind(empty):
    extras = {"emailPreferences": {"enableFailureEmail": True}, "notificationPubsubTopic": ""}
    extras |= {"encryptionConfiguration": {"kmsKeyName": "k"}, "displayName": "a\n/*--- b"}
    foreign = config(table="u", name="projects/other/locations/us/transferConfigs/1")
    configs = numbered(config(**extras), config(dataSourceId="amazon_s3"), foreign)

    first, second, third = bring(empty, {"transferConfigs": configs}).json["queries"]

    assert [first["status"], second["status"], third["status"]] == [
        "written",
        "skipped",
        "disabled",
    ]
    notes = " ".join(first["notes"])
    assert "emailPreferences" in notes and "encryptionConfiguration" in notes
    assert "Pubsub" not in notes
    assert "amazon_s3" in second["notes"][0] and "project other" in third["notes"][-1]


def test_a_dataset_in_capitals_is_adopted_only_as_the_default_one(empty):
    configs = numbered(config(destinationDatasetId="Shop"), config(destinationDatasetId="Other"))

    files = [query["file"] for query in bring(empty, configs).json["queries"]]

    assert files == ["queries/t.sql", "queries/other/t.sql"]
    assert ["adopt" in (empty.folder / file).read_text() for file in files] == [True, False]


def test_it_never_overwrites(duck):
    duck.config(connections={"cloud": "bigquery://shop/main"})
    duck.query("t", "select 1 as mine")
    configs = numbered(config(), config(table="u"), config(table="u"))

    def files():
        return {
            path: path.read_text() for path in duck.folder.rglob("*.*") if path.suffix != ".json"
        }

    before = files()
    first = bring(duck, configs).json["queries"]
    after = files()
    again = bring(duck, configs).json["queries"]

    names = ["queries/t_2.sql.disabled", "queries/u.sql", "queries/u_2.sql.disabled"]
    assert [query["file"] for query in first] == [query["file"] for query in again] == names
    assert {query["status"] for query in again} == {"present"}
    assert before.items() < after.items() and files() == after
    assert 'connection: "cloud"' in after[duck.folder / "queries/u.sql"]


def test_files_as_people_save_them(empty):
    client_style = {
        "display_name": "b",
        "params": {"query": "call p()"},
        "data_source_id": "scheduled_query",
    }
    text = "\ufeff" + json.dumps(config(), indent=2) + "\n" + json.dumps([client_style]) + "\n"

    queries = bring(empty, text.replace("\n", "\r\n")).json["queries"]

    assert [query["file"] for query in queries] == ["queries/t.sql", "queries/b.sql"]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ('[{"a": 1},\n{"b": }]', "configs.json:2: invalid JSON"),
        (json.dumps(config()).encode("utf-16"), "not UTF-8"),
        ([config(), {"displayName": "x"}], "config 2 (x): it has no `params.query`"),
        (config(nextRunTime="soon"), "nextRunTime: `soon`"),
        (config(name=None), "--connection bigquery://"),
    ],
    ids=range(5),
)
def test_a_bad_file_writes_nothing(empty, document, cause):
    assert cause in bring(empty, document, code=2).stderr
    assert [path.name for path in empty.folder.iterdir()] == ["configs.json"]
