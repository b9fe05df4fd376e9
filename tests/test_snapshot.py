"""`snapshot`: one copy for each period, which nothing overwrites or invents."""

from datetime import date

import pytest

REPORT = "select count(*) as n from copies@"
FEBRUARY = [(date(2024, 2, 1), 1, "cancelled"), (date(2024, 2, 1), 2, "open")]


def define(project, sql="select id, state from orders", **header):
    project.query("copies", sql, **{"strategy": "snapshot", "every": "month"} | header)


def copies(project):
    return project.rows("copies", "period, id, state")


def dates(project):
    """Each period, and the day on which its copy was taken."""
    rows = project.rows("copies", "distinct period, snapshot_date")
    return {str(period): str(taken) for period, taken in rows}


@pytest.fixture
def live(project):
    project.sql(
        "create table orders (id int, state text, placed date)",
        "insert into orders values (1, 'cancelled', '2024-01-31'), (2, 'open', '2024-02-01')",
    )
    project.config(sources={"orders": {"time": "placed"}})
    define(project)
    return project


@pytest.mark.core
def test_runs_at_once_and_again_take_one_copy_that_later_changes_leave_alone(live):
    runs = [live.start("run", now="2024-02-01") for _ in range(2)]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs

    live.sql("update orders set state = 'open'")
    live.run("2024-02-02")
    live.run("2024-03-01")
    march = [(date(2024, 3, 1), 1, "open"), (date(2024, 3, 1), 2, "open")]
    assert copies(live) == FEBRUARY + march


def test_no_command_overwrites_or_invents_a_copy(live):
    define(live, start="2024-01-01")
    live.run("2024-02-01")
    live.sql("update orders set state = 'open'")
    define(live, "select id, upper(state) as state from orders", start="2024-01-01")
    now = "2024-02-10"

    for flags in [(), ("--accept-loss", "--force")]:
        live.run(now, "--force", *flags)
        live.cli("backfill", "copies", "--stale", *flags, now=now)
        refusal = live.cli("backfill", "copies", "--from", "2024-01-01", *flags, now=now, code=1)
        assert "unrecoverable" in refusal.stderr
    live.cli("rebuild", "copies", now=now, code=1)
    live.cli("rebuild", "copies", "--accept-loss", now=now, code=1)
    live.run("2024-01-15")
    assert copies(live) == FEBRUARY


def test_another_strategy_cannot_take_over_the_copies(live):
    live.run("2024-02-01")
    define(live, strategy="replace")
    live.run("2024-03-01", code=1)
    live.cli("rebuild", "copies", now="2024-03-01", code=1)
    assert copies(live) == FEBRUARY


@pytest.mark.core
def test_a_missed_day_is_taken_late_with_its_true_date_and_a_missed_month_is_a_gap(live):
    [note] = live.run("2024-02-03")["copies"]["notes"]
    assert "2024-02 is taken 2 days late" in note
    live.run("2024-04-30 23:59")
    assert dates(live) == {"2024-02-01": "2024-02-03", "2024-04-01": "2024-04-30"}
    status = live.status("2024-04-30 23:59", "copies")
    assert [run["state"] for run in status["periods"]] == ["built", "gap", "built"]


def test_the_month_turns_by_the_local_date(live):
    define(live, timezone="America/Los_Angeles")
    live.run("2024-02-01T07:59Z")
    live.run("2024-02-01T08:00Z")
    assert dates(live) == {"2024-01-01": "2024-01-31", "2024-02-01": "2024-02-01"}


@pytest.mark.parametrize(
    ("every", "on_day", "period", "day"),
    [
        ("month", 15, "2024-02-01", 15),
        ("month", 31, "2024-02-01", 29),
        ("month", "last", "2024-02-01", 29),
        ("week", 3, "2024-02-05", 7),
    ],
)
def test_on_day_waits_for_its_day(live, every, on_day, period, day):
    define(live, every=every, on_day=on_day)
    assert live.run(f"2024-02-{day - 1:02} 23:59")["copies"]["periods"] == 0
    live.run(f"2024-02-{day:02}")
    assert dates(live) == {period: f"2024-02-{day:02}"}


def test_label_previous_files_the_copy_under_the_month_that_ended(live):
    define(live, "select id, state from orders@", label="previous")
    live.run("2024-02-01 06:00")
    assert copies(live) == [(date(2024, 1, 1), 1, "cancelled")]
    assert dates(live) == {"2024-01-01": "2024-02-01"}


@pytest.mark.parametrize("remedy", ["reload", "accept"])
def test_a_copy_that_has_lost_most_rows_is_held(live, remedy):
    live.run("2024-02-01")
    live.sql("create table saved as select * from orders", "delete from orders")
    assert "held" in live.run("2024-03-01", code=1).stderr
    assert copies(live) == FEBRUARY

    if remedy == "reload":
        live.sql("insert into orders select * from saved")
        live.run("2024-03-02")
        assert dates(live)["2024-03-01"] == "2024-03-02"
    else:
        live.run("2024-03-02", "--accept-loss")
        assert live.status("2024-03-02", "copies")["counts"]["built"] == 2
        assert copies(live) == FEBRUARY


def test_a_copy_deleted_by_hand_is_not_taken_again_from_newer_rows(live):
    live.run("2024-02-01")
    live.sql("delete from copies", "update orders set state = 'open'")
    assert "removed from the table by hand" in live.run("2024-02-02", code=1).stderr
    live.run("2024-02-02", "--accept-loss")
    live.run("2024-02-03")
    assert copies(live) == []
    assert live.status("2024-02-03", "copies")["counts"]["gap"] == 1


def test_a_new_column_is_null_in_older_copies(live):
    live.run("2024-02-01")
    define(live, "select id, state, id * 10 as size from orders")
    live.run("2024-03-01")
    assert live.rows("copies", "id, size") == [(1, 10), (1, None), (2, 20), (2, None)]


def test_a_report_over_a_missed_copy_is_built_and_shown_as_incomplete(live):
    live.query("report", REPORT, strategy="window", every="quarter", start="2024-01-01")
    for now in ("2024-01-01", "2024-03-01", "2024-04-01"):
        live.run(now)
    assert live.rows("report", "period, n") == [(date(2024, 1, 1), 4)]
    assert live.status("2024-04-01", "report")["counts"]["incomplete"] == 1


def test_a_report_does_not_begin_before_the_first_copy(live):
    live.query("report", REPORT, strategy="append", every="month")
    live.run("2024-01-01")
    live.run("2024-02-01")
    assert live.rows("report", "period, n") == [(date(2024, 1, 1), 2)]
