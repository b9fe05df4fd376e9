"""An outside tool that follows examples/feed by `loaded_at` misses nothing."""

import csv
from datetime import UTC, date, datetime

from harness.database import DuckDB
from harness.project import PROGRAM
from test_examples import follow_readme, shell


class Reader:
    """The outside tool: it sees only the rows past its watermark, and upserts them by day."""

    def __init__(self, folder, view):
        self.sql = DuckDB(folder / "warehouse.duckdb").sql
        self.view = view
        self.watermark = "-infinity"
        self.days = {}

    def poll(self):
        rows = self.sql(
            f"select day, orders, revenue, loaded_at from {self.view}"
            f" where loaded_at > '{self.watermark}' order by loaded_at"
        )
        for day, orders, revenue, loaded_at in rows:
            self.watermark = loaded_at
            self.days[day] = (orders, revenue)
        return {day: self.days[day] for day, *_ in rows}


def sales_in(path):
    days = {}
    for order in csv.DictReader(path.read_text().splitlines()):
        day = date.fromisoformat(order["ordered_at"][:10])
        orders, revenue = days.get(day, (0, 0))
        days[day] = (orders + 1, revenue + int(order["amount"]))
    return days


def test_the_reader_gets_each_repair_once_and_from_one_view(tmp_path):
    folder, output = follow_readme("feed", tmp_path)
    orders = folder / "data" / "orders.csv"
    history, live = Reader(folder, "sales_history"), Reader(folder, "sales_live")

    assert "repair 2024-02-12 (orders +1 row)" in output
    second_run = datetime(2024, 3, 11, tzinfo=UTC)
    assert live.sql(
        f"select day from daily_sales where loaded_at >= '{second_run}' order by 1"
    ) == [
        (date(2024, 2, 12),),
        (date(2024, 3, 10),),
    ]
    assert (len(history.poll()), len(live.poll())) == (29, 10)
    assert history.days | live.days == sales_in(orders)
    assert history.days[date(2024, 2, 12)] == (4, 225 + 500)

    # The clock stands still, and `loaded_at` must rise all the same.
    lines = [line for line in orders.read_text().splitlines() if ",2024-02-20 " not in line]
    orders.write_text("\n".join([*lines, "9002,2024-03-01 00:00:00,7", ""]))
    shell('"$PROGRAM" run --now 2024-03-11', folder, PROGRAM=PROGRAM)
    assert history.poll() == {date(2024, 2, 20): (0, 0)}
    assert live.poll() == {date(2024, 3, 1): (4, 99 + 7)}
    assert history.days | live.days == sales_in(orders) | {date(2024, 2, 20): (0, 0)}

    shell('"$PROGRAM" run --now 2024-03-11', folder, PROGRAM=PROGRAM)
    assert (history.poll(), live.poll()) == ({}, {})
