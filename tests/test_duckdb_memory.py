"""What tidemark does to keep DuckDB small must not get in the way of a run."""

import pytest
from harness.faults import fault, statements

NAMES = [f"q{number}" for number in range(330)]


def test_a_run_recovers_from_a_kill_after_its_checkpoint(duck):
    for number, name in enumerate(NAMES):
        duck.query(name, f"select {number} as n", strategy="append", start="2024-03-01")
    assert statements(duck, "run", now="2024-03-02").count("checkpoint") == 1

    killer = fault("kill-after", match="checkpoint")
    duck.cli("run", "--jobs", "1", now="2024-03-03", env=killer, code=-9)
    duck.run("2024-03-03")
    everything = " union all ".join(f"select n from {name}" for name in NAMES)
    assert sorted(duck.sql(everything)) == [(n // 2,) for n in range(2 * len(NAMES))]


@pytest.mark.parametrize("header", [{"strategy": "sync", "cursor": "day"}, {"strategy": "append"}])
def test_the_memory_limit_of_a_sync_or_a_look_does_not_outlast_it(duck, header):
    duck.sql("create table orders as select date '2024-03-01' as day")
    duck.config(sources={"orders": {"time": "day"}})
    duck.query("copied", f"select day from orders{'' if 'cursor' in header else '@'}", **header)
    # A list cannot spill to disk, and this one takes 128 MB.
    duck.query("greedy", "select len(list(range)) as n from copied, range(16000000)")

    duck.run("2024-03-02", "--jobs", "1")

    assert duck.rows("greedy") == [(16_000_000,)]
