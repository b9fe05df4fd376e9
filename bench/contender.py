"""What each tool has to do, and how tidemark and hand-written SQL do it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from measure import TIDEMARK, Command, run, write_project
from warehouse import Warehouse

# The backfill builds 2023. The tick then builds one more day, and the two before it again.
YESTERDAY, TODAY, TICK_START = "2024-01-01", "2024-01-02", "2023-12-30"
LATE_DAYS = ["2023-02-11", "2023-04-03", "2023-06-27", "2023-09-09", "2023-11-20"]


@dataclass
class Queries:
    """The tables mart.q0, mart.q1 and so on, by day and store."""

    count: int
    measures: str

    def select(self, where: str) -> str:
        return (
            f"select cast(event_ts as date) as day, store, {self.measures} from raw.events"
            f" where {where} group by 1, 2"
        )

    def names(self) -> list[str]:
        return [f"q{n}" for n in range(self.count)]


class Contender(ABC):
    name: str

    def __init__(self, folder: Path, warehouse: Warehouse, queries: Queries) -> None:
        self.folder, self.warehouse, self.queries = folder, warehouse, queries
        folder.mkdir()
        self.write()

    @abstractmethod
    def write(self) -> None:
        """Writes the project, and warms any cache of it."""

    @abstractmethod
    def command(self, step: str) -> Command:
        """For `backfill`, `tick`, `idle`, `due-only` or `late`."""

    def seed(self) -> None:
        """Leaves what a backfill would, without its wait. raw.seed has the rows."""
        self.copy("raw.seed", self.queries.names())

    def copy(self, table: str, names: list[str]) -> None:
        create = f"create table {{0}} as select * from {table};{self.warehouse.index}"
        self.warehouse.sql("".join(create.format(f"mart.{n}") for n in names))


class Floor(Contender):
    name = "Floor"

    def write(self) -> None:
        for step, sql in self.scripts().items():
            (self.folder / f"{step}.sql").write_text(sql)

    def command(self, step: str) -> Command:
        return self.warehouse.script(self.folder / f"{step}.sql")

    def scripts(self) -> dict[str, str]:
        """It does not look for late rows: it is told their days."""
        select = self.queries.select
        recent = select(f"event_ts >= '{TICK_START}' and event_ts < '{TODAY}'")
        late = (select(f"event_ts >= '{d}' and event_ts < date '{d}' + 1") for d in LATE_DAYS)
        return {
            "backfill": f"create table mart.q0 as {select('true')};",
            "tick": "".join(
                f"begin; delete from mart.{name} where day >= '{TICK_START}';"
                f" insert into mart.{name} {recent}; commit;\n"
                for name in self.queries.names()
            ),
            "idle": "select max(day) from mart.q0;",
            "due-only": "select max(day) from mart.q0;",
            "late": f"begin; delete from mart.q0 where day in {tuple(LATE_DAYS)};"
            f" insert into mart.q0 {' union all '.join(late)}; commit;",
        }


class Tidemark(Contender):
    name = "tidemark"

    def write(self) -> None:
        header = "/*---\nstrategy: window\nstart: 2023-01-01\nperiod_column: day\n---*/\n"
        sql = f"{header}select store, {self.queries.measures} from raw.events@ group by store"
        write_project(
            self.folder,
            f"connections:\n  default: {self.warehouse.url}\n"
            "sources:\n  raw.events: { time: event_ts }\n",
            {f"mart/{name}": sql for name in self.queries.names()},
        )

    def command(self, step: str) -> Command:
        flags = ["--due-only"] if step == "due-only" else []
        return [TIDEMARK, "run", "--now", YESTERDAY if step == "backfill" else TODAY, *flags]

    def seed(self) -> None:
        """The queries are alike, so the first one's table and records serve the others."""
        run([*self.command("backfill"), "mart.q0"], self.folder)
        self.copy("mart.q0", self.queries.names()[1:])
        for table in ("queries", "periods", "reads"):
            self.warehouse.sql(
                f"create temp table first as select * from _tidemark.{table};"
                + "".join(
                    f"update first set query = 'mart.{name}';"
                    f" insert into _tidemark.{table} select * from first;"
                    for name in self.queries.names()[1:]
                )
            )
