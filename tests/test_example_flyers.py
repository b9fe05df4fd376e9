"""The flyers example runs as its README says, loses only its outage, and cleans the right rows."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

from harness.database import DuckDB
from harness.project import ENVIRONMENT, PROGRAM, ROOT

EXAMPLE = ROOT / "examples" / "flyers"
COLUMNS = "store, advert_id, product, merchant, cast(start_date as text), is_bad"


def cleansed(rows):
    for store, advert_id, product, merchant, start, is_bad in rows:
        same = [row for row in rows if row[2] == product]
        earliest = min(row[4] for row in same)
        first_merchant = min(same, key=lambda row: row[1])[3]
        clears = (start, merchant) == (earliest, first_merchant)
        yield store, advert_id, product, merchant, start, is_bad and not clears


def test_the_flyers_lose_only_the_outage_and_are_cleansed(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "f", ignore=shutil.ignore_patterns("*.duckdb*"))
    (commands,) = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    path = os.pathsep.join([str(PROGRAM.parent), str(Path(sys.executable).parent), os.defpath])
    result = subprocess.run(
        ["sh", "-ec", commands],
        cwd=folder,
        env=ENVIRONMENT | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr

    api = runpy.run_path(folder / "api.py")
    days = [date(2024, 1, 1) + timedelta(days=number) for number in range(16)]
    shown = [
        (day, store, *advert.values())
        for day in days
        for store in api["STORES"]
        for advert in api["adverts"](store, day)
        if store != "west" or not 7 <= day.day <= 14
    ]
    sql = DuckDB(folder / "warehouse.duckdb").sql
    assert sorted(sql(f"select loaded_on, {COLUMNS} from adverts")) == sorted(shown)

    adverts = {row[1:] for row in shown}
    expected = set(cleansed(adverts))
    assert sorted(sql(f"select {COLUMNS} from clean_adverts")) == sorted(expected)
    assert 0 < len(adverts - expected) < sum(row[-1] for row in adverts)

    report = result.stdout.split("== 2024-01-16")[1]
    assert re.search(r"west.*2024-01-0[67].*2024-01-1[45].*\b8\b", report), report
