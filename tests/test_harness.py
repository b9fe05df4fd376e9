"""The proxies and the emulator do what other tests count on. A plain HTTP client plays tidemark."""

import ssl
import subprocess
import urllib.request
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from harness.api import Reply, make_certificate
from harness.bigquery_proxy import HeldJob, failed_job, http_error
from harness.database import ENDLESS
from harness.faults import fault
from harness.proxy import EngineError, call, kill_after, kill_before, lose_reply
from harness.translate import translate
from harness.trino_server import execute

remote_only = pytest.mark.parametrize("engine", ["bigquery", "trino"])
INSERT = "insert into t values (1)"


def api(bq, method, path, body=None):
    return call(method, f"{bq.proxy.url}/bigquery/v2/projects/{bq.database.project}/{path}", body)


def insert_job(bq, job_id, sql, dry_run=False, **settings):
    query = {"query": sql, "useLegacySql": False, "defaultDataset": bq.database.dataset}
    job = {"projectId": bq.database.project, "jobId": job_id}
    configuration = {"query": query | settings, "dryRun": dry_run}
    return api(bq, "POST", "jobs", {"jobReference": job, "configuration": configuration})


def status(bq, job_id):
    return api(bq, "GET", f"jobs/{job_id}").json["status"]


def send(project, sql):
    """Runs a statement through the proxy."""
    database = project.database
    if project.engine == "trino":
        execute(project.proxy.url, sql, Catalog=database.catalog.name, Schema=database.name)
        return
    job_id = f"job_{len(project.proxy.requests)}"
    reply = insert_job(project, job_id, sql)
    if reply.status != 200 or api(project, "GET", f"queries/{job_id}").status != 200:
        raise EngineError(sql)


@pytest.fixture
def client(project):
    """A process for the proxy to disturb."""
    project.sql("create table t (n int)")
    with subprocess.Popen(["sleep", "300"], stdin=-1, stderr=-1) as project.proxy.client:
        yield project.proxy.client
        project.proxy.client.kill()


def test_translation_keeps_marks_and_leaves_fitting_text_alone():
    fitting = "select sum(n) total -- @why\nfrom events@ e\nwhere ts >= @start"
    assert translate(fitting, "bigquery", {}) == translate(fitting, "trino", {}) == fitting
    assert (
        translate(
            "select n::text, 'a@b', @end from \"E\"@, _tidemark.runs",
            "bigquery",
            {"_tidemark": "l"},
        )
        == "SELECT CAST(n AS STRING), 'a@b', @end FROM `E`@, l.runs"
    )


@pytest.mark.core
def test_a_number_may_be_wider_than_64_bits(project):
    project.sql("create table t (n decimal(30, 0))", f"insert into t values ({2**64 + 1})")
    assert project.rows("t") == [(2**64 + 1,)]


@pytest.mark.core
def test_rows_come_back_as_the_same_types(project):
    project.sql(
        "create table t (n int, d date, i timestamptz, l timestamp, m decimal(9, 2), s text)",
        "insert into t values (1, '2024-03-01', '2024-03-01 09:00:00.000001+02',"
        " '2024-03-01 09:00', 1.25, 'it''s')",
    )
    instant, local = datetime(2024, 3, 1, 7, 0, 0, 1, UTC), datetime(2024, 3, 1, 9)
    assert project.rows("t") == [(1, date(2024, 3, 1), instant, local, Decimal("1.25"), "it's")]
    assert project.tables() == {"t"}


@remote_only
@pytest.mark.core
@pytest.mark.parametrize(
    ("action", "rows", "killed"),
    [
        (Reply(status=503), 1, False),
        (lose_reply, 2, False),
        (kill_before, 1, True),
        (kill_after, 2, True),
    ],
    ids=["refused", "lost", "kill_before", "kill_after"],
)
def test_an_action_strikes_the_statement_that_it_names(project, client, action, rows, killed):
    project.proxy.on(action, sql="insert", at=2)
    send(project, "select 1")
    send(project, INSERT)
    with pytest.raises((EngineError, ConnectionError)):
        send(project, INSERT)

    assert project.proxy.statements == ["select 1", INSERT, INSERT]
    assert project.rows("t") == [(1,)] * rows
    assert client.wait(60) < 0 if killed else client.poll() is None


@remote_only
@pytest.mark.core
def test_faults_name_the_ledger_as_on_other_engines(project, client):
    ledger = project.database.ledger
    project.native(f"create schema {ledger}")
    project.sql("create table _tidemark.journal (n int)")
    write = f"insert into {ledger}.journal values (1)"

    project.proxy.take_faults(fault("error", match="insert into _tidemark.periods"))
    send(project, INSERT)
    with pytest.raises(EngineError):
        send(project, write)
    assert project.rows("_tidemark.journal") == []

    project.proxy.take_faults(fault("!read word; echo $word >&2"))
    client.stdin.write(b"hello\n")
    client.stdin.flush()
    send(project, write)
    assert client.stderr.readline() == b"hello\n"
    assert project.rows("_tidemark.journal") == [(1,)]


def test_bad_googlesql_is_refused_and_noted(bq):
    insert_job(bq, "bad", "begin transaction;\nselect 1::int;\ncommit transaction")
    assert "at [2:9]" in status(bq, "bad")["errorResult"]["message"]
    assert "Syntax error" in bq.proxy.complaints.pop()


def test_a_renamed_table_is_not_found_under_its_old_name(bq):
    bq.sql("create table old as select 1 as n", "alter table old rename to young")
    assert bq.rows("young") == [(1,)]
    with pytest.raises(EngineError, match="Not found: Table"):
        bq.rows("old")


def test_a_held_job_runs_only_if_it_is_released(bq):
    bq.sql("create table t (n int)")
    jobs = {"released": HeldJob(), "cancelled": HeldJob()}
    for name, job in jobs.items():
        bq.proxy.on(job)
        insert_job(bq, name, INSERT)
        assert status(bq, name) == {"state": "RUNNING"}
        assert not api(bq, "GET", f"queries/{name}").json["jobComplete"]
        assert insert_job(bq, name, INSERT).status == 409
    assert bq.rows("t") == []

    jobs["released"].release()
    api(bq, "POST", "jobs/cancelled/cancel")

    assert status(bq, "released") == {"state": "DONE"}
    assert status(bq, "cancelled")["errorResult"]["reason"] == "stopped"
    assert bq.rows("t") == [(1,)]


def test_an_endless_job_can_be_cancelled(bq):
    insert_job(bq, "endless", ENDLESS["bigquery"])
    assert status(bq, "endless") == {"state": "RUNNING"}
    api(bq, "POST", "jobs/endless/cancel")
    assert api(bq, "GET", "queries/endless").json["error"]["errors"][0]["reason"] == "stopped"


def test_errors_bytes_and_pages_are_scripted(bq):
    bq.proxy.on(http_error(403, "rateLimitExceeded"))
    bq.proxy.on(failed_job("backendError"), at=2)
    assert insert_job(bq, "a", "select 1").status == 403
    insert_job(bq, "a", "select 1")
    assert status(bq, "a")["errorResult"]["reason"] == "backendError"

    bq.proxy.bytes, bq.proxy.page_size = (lambda sql: 500), 2
    three = "select * from unnest([1, 2, 3])"
    estimate = insert_job(bq, "dry", three, dry_run=True).json
    assert estimate["statistics"]["query"]["totalBytesProcessed"] == "500"
    insert_job(bq, "capped", three, maximumBytesBilled="499")
    assert status(bq, "capped")["errorResult"]["reason"] == "bytesBilledLimitExceeded"
    insert_job(bq, "b", three, maximumBytesBilled="500")
    page = api(bq, "GET", "queries/b").json
    assert (len(page["rows"]), page["totalRows"]) == (2, "3")
    assert api(bq, "GET", "jobs/b").json["statistics"]["query"]["totalBytesBilled"] == "500"


def test_times_of_modification_follow_the_rows(bq):
    def look():
        table = api(bq, "GET", f"datasets/{bq.database.name}/tables/t").json
        partitions = bq.native(
            "select partition_id, total_rows, last_modified_time"
            f" from {bq.database.name}.INFORMATION_SCHEMA.PARTITIONS order by 1"
        )
        return int(table["lastModifiedTime"]), *partitions

    bq.native("create table t (day date, n int64) partition by day")
    bq.sql("insert into t values ('2024-03-01', 1), ('2024-03-02', 2), ('2024-03-02', 3)")
    table, first, second = before = look()
    assert (first[:2], second[:2]) == (("20240301", 1), ("20240302", 2))
    assert look() == before

    bq.sql("update t set n = 4 where n = 3")
    after = look()
    assert after[0] > table and after[1] == first and after[2][2] > second[2]


@remote_only
@pytest.mark.core
def test_a_proxy_can_speak_tls(new_project, engine, tmp_path):
    certificate = make_certificate(tmp_path / "proxy.pem")
    proxy = new_project(engine, certificate=certificate).proxy
    path = "/v1/info" if engine == "trino" else "/bigquery/v2/projects"
    context = ssl.create_default_context(cafile=certificate)
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPSHandler(context=context))
    with opener.open(proxy.url + path) as reply:
        assert reply.status == 200
