"""`make bench`: tidemark beside its peers and hand-written SQL. See docs/speed.md."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import peers
import periods
import sync
import trino
import wide
from warehouse import DuckDB, Postgres


def script(name: str) -> None:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)


SECTIONS: dict[str, Callable[[Path, argparse.Namespace], None]] = {
    "duckdb": lambda folder, a: periods.main(DuckDB, folder, a.rows, a.repeats, a.only),
    "postgres": lambda folder, a: periods.main(Postgres, folder, a.rows, a.repeats, a.only),
    "sync": lambda folder, a: sync.main(folder, a.rows // 4, a.repeats),
    "wide": lambda folder, a: wide.main(folder, a.rows, a.only),
    "trino": lambda folder, a: trino.main(folder, a.rows, a.repeats),
    "serve": lambda *_: script("serve"),
}
HEADLINE = ["duckdb", "postgres"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", choices=list(SECTIONS), help=f"default: {' '.join(HEADLINE)}"
    )
    parser.add_argument("--rows", type=int, default=20_000_000, help="rows in the source")
    parser.add_argument("--repeats", type=int, default=5, help="most runs to take the median of")
    parser.add_argument("--only", default="", help="run the workloads whose name holds this")
    arguments = parser.parse_args()

    for section in arguments.sections or HEADLINE:
        with tempfile.TemporaryDirectory(prefix="tidemark-bench-") as folder:
            SECTIONS[section](Path(folder), arguments)
    peers.print_versions()


if __name__ == "__main__":
    main()
