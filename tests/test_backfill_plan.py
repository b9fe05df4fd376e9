"""A backfill joins rows to their periods by hash, whatever the source is made of."""

import pytest
from harness.faults import statements


@pytest.mark.parametrize("timezone", ["UTC", "America/New_York"])
@pytest.mark.parametrize("kind", ["table", "view", "file"])
def test_no_row_is_paired_with_every_period(duck, kind, timezone):
    rows = "select timestamp '2024-03-01' + to_minutes(i) as at_, 1 as n from range(43200) as t(i)"
    duck.sql(
        f"create table stored as {rows}",
        f"copy stored to '{duck.folder}/events.parquet'",
        f"create {'view' if kind == 'view' else 'table'} events as select at_, n from stored",
    )
    file = {"file": "events.parquet"} if kind == "file" else {}
    duck.config(timezone=timezone, sources={"events": {"time": "at_", "timezone": "UTC", **file}})
    duck.query("daily", "select n, count(*) as c from events@ group by n", strategy="window")

    (stage,) = [sql for sql in statements(duck, "run", now="2024-03-25") if "lateral" in sql]
    ((_, plan),) = duck.sql(f"explain {stage}")
    assert "HASH_JOIN" in plan
    assert "CROSS_PRODUCT" not in plan
