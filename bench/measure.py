"""Times whole processes from a restored state, and prints the comparison."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
TIDEMARK = Path(os.environ.get("TIDEMARK", ROOT / "build" / "tidemark"))
BIN = Path(sys.executable).parent

# A measurement is not repeated once it has taken this long.
ENOUGH_SECONDS = 4

type Command = Sequence[str | Path]


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(command: Command, folder: Path) -> Timing:
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            output.seek(0)
            raise SystemExit(f"{output.read()}\n{command[0]} exited with {process.returncode}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median(command: Command, folder: Path, restore: Callable[[], None], repeats: int) -> Timing:
    """The first run starts from the state as it is, and each other one after `restore`."""
    timings: list[Timing] = []
    while len(timings) < repeats and sum(t.seconds for t in timings) < ENOUGH_SECONDS:
        if timings:
            restore()
        # Otherwise the first commit would pay for writing out the restored files.
        os.sync()
        timings.append(run(command, folder))
    return Timing(*map(statistics.median, zip(*map(astuple, timings), strict=True)))


def duckdb(database: Path, sql: str) -> str:
    command = [BIN / "duckdb", "-init", os.devnull, "-csv", "-noheader", "-bail", database]
    sql = f"set autoinstall_known_extensions = false; {sql}"
    return subprocess.run(command, input=sql, text=True, check=True, stdout=subprocess.PIPE).stdout


def write_project(folder: Path, config: str, queries: dict[str, str]) -> None:
    shutil.rmtree(folder / "queries", ignore_errors=True)
    (folder / "queries").mkdir(parents=True)
    (folder / "tidemark.yaml").write_text(config)
    for name, text in queries.items():
        path = folder / "queries" / f"{name}.sql"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1), flush=True)


def print_row(*cells: str | float) -> None:
    """Numbers get three significant digits, and at most three decimals."""
    texts = (
        cell
        if isinstance(cell, str)
        else f"{cell:,.{sum(cell < limit for limit in (1, 10, 100))}f}"
        for cell in cells
    )
    print(f"| {' | '.join(texts)} |", flush=True)
