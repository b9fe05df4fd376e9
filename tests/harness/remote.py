"""What a test's database on BigQuery and on Trino have in common. See database.py."""

import re
from contextlib import closing

import duckdb

from .database import Database
from .translate import translate


class Remote(Database):
    """`name` is the default schema. Subclasses give `native`, `relations` and `drop`."""

    has_journal = True

    def translate(self, sql):
        return translate(sql, self.engine, {"_tidemark": self.ledger, "main": self.name})

    @property
    def ledger(self):
        return f"{self.name}_tidemark"

    def sql(self, *statements):
        """Runs the statements, and returns the last one's rows."""
        rows = []
        for statement in statements:
            # Neither engine has sessions, and no test reads while its own statements run.
            if statement in ("begin", "commit"):
                continue
            if statement.startswith("create schema"):
                self.use_named_schema()
            if re.search(r"information_schema\.(tables|schemata)\b", statement):
                rows = self.ask_catalog(statement)
            else:
                rows = self.native(self.translate(statement))
        return rows

    def ask_catalog(self, statement):
        """Answers from a DuckDB that has tables of the same names, in the schemas it would use."""
        usual = {self.name: "main", self.ledger: "_tidemark"}
        with closing(duckdb.connect()) as mirror:
            for schema, tables in self.relations().items():
                schema = usual.get(schema, schema)
                mirror.execute(f'create schema if not exists "{schema}"')
                for table in tables:
                    mirror.execute(f'create table "{schema}"."{table}" (n int)')
            return mirror.execute(statement).fetchall()
