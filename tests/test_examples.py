"""The example projects run as their READMEs say, and give the right figures."""

import csv
import re
import shlex
import shutil
import subprocess
from collections import Counter
from datetime import date

from harness.database import DuckDB
from harness.project import ENVIRONMENT, PROGRAM, ROOT

EXAMPLES = ROOT / "examples"


def shell(command, folder, **variables):
    result = subprocess.run(
        ["sh", "-ec", command],
        cwd=folder,
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def follow_readme(name, tmp_path):
    """Runs the README's commands in a copy of the example, and returns that and what they print."""
    folder = tmp_path / name
    shutil.copytree(EXAMPLES / name, folder, ignore=shutil.ignore_patterns("*.duckdb*", "data"))
    (commands,) = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    return folder, shell(f'tidemark() {{ "$PROGRAM" "$@"; }}\n{commands}', folder, PROGRAM=PROGRAM)


def test_the_shop_agrees_with_its_orders(tmp_path):
    folder, _ = follow_readme("shop", tmp_path)
    sql = DuckDB(folder / "warehouse.duckdb").sql
    revenue, spend, declined = Counter(), Counter(), 0
    for order in csv.DictReader((folder / "data" / "orders.csv").read_text().splitlines()):
        if order["status"] == "paid":
            revenue[date.fromisoformat(order["ordered_at"][:10])] += int(order["amount"])
            spend[int(order["customer_id"])] += int(order["amount"])
        else:
            declined += 1

    assert dict(sql("select day, revenue from daily_revenue")) == revenue
    assert dict(sql("select customer_id, spend from customer_spend")) == spend
    assert (revenue[date(2024, 3, 12)], spend[22]) == (480, 706), "the demo starts from these"
    assert sql("select customer_id from churn_list order by 1") == [(21,), (22,), (23,)]
    assert sql("select count(*), sum(orders), sum(declined) from monitoring_log") == [
        (91, 728, declined)
    ]


def test_the_demo_repairs_a_late_order_and_leaves_nothing_behind(tmp_path):
    files = sorted(EXAMPLES.rglob("*"))
    command = shlex.join([str(EXAMPLES / "shop" / "demo.sh"), str(PROGRAM)])
    output = shell(command, tmp_path, TMPDIR=tmp_path)

    figures = re.findall(r"^ *(\d+) +(\d+) +(21, .*?) *$", output, re.MULTILINE)
    assert figures == [("480", "706", "21, 22, 23"), ("980", "1206", "21, 23")], output
    assert "repair 2024-03-12 (orders +1 row)" in output
    assert (sorted(EXAMPLES.rglob("*")), list(tmp_path.iterdir())) == (files, [])


def score(first_day, end_day):
    """The scorecard's counts, from the rules in simulate.sql. Days count from 1 January."""
    orders = range(10 * first_day + 1, 10 * end_day + 1)
    waits = []
    for number in orders:
        day, nth = divmod(number - 1, 10)
        wait = 12 + number * 7 % 45
        if number % 13 and 24 * day + 5 + 2 * nth + wait < 24 * end_day:
            waits.append(wait)
    return [
        ("cancelled", sum(number % 13 == 0 for number in orders), len(orders)),
        ("escalated", sum(number % 17 == 0 for number in orders), len(orders)),
        ("shipped within SLA", sum(wait <= 48 for wait in waits), len(waits)),
    ]


def test_the_scorecard_keeps_january_after_an_order_is_reopened(tmp_path):
    folder, output = follow_readme("scorecard", tmp_path)
    sql = DuckDB(folder / "warehouse.duckdb").sql

    assert "shipped within SLA" in output
    counts = sql("select metric, orders, out_of from scorecard order by month, metric")
    assert counts == score(0, 31) + score(31, 60)
    assert sql("select percent, met from scorecard where metric = 'cancelled' order by month") == [
        (7.4, True),
        (7.9, False),
    ]
    cancelled = "select count(*) from live.orders where status = 'cancelled' and order_id <= 310"
    assert (sql(cancelled), counts[0][1]) == ([(22,)], 23)
