"""Respells the tests' SQL, which is DuckDB's and PostgreSQL's, for BigQuery and Trino."""

import logging
import re

import duckdb
import sqlglot
from sqlglot import exp

SOURCE = "postgres"
Type = exp.DataType.Type

TOKEN = re.compile(
    r"""(?P<cut>\w+|"[^"]*")@(?![\w>@])|--.*|/\*(?s:.*?)\*/|'[^']*'|"[^"]*"|@(?P<param>\w+)"""
)
MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-][\d:]+)?)?")

logging.getLogger("sqlglot").setLevel(logging.ERROR)


def hide_marks(sql):
    """Makes ordinary names of `table@` and `@param`."""

    def hide(token):
        if token["cut"]:
            return re.sub(r'("?)$', r"__cut\1", token["cut"], count=1)
        return f"param__{token['param']}" if token["param"] else token[0]

    return TOKEN.sub(hide, sql)


def show_marks(sql):
    return re.sub(r'__cut\b(["`]?)', r"\1@", sql).replace("param__", "@")


def filled(template, dialect, **parts):
    """Text in the engine's own spelling, which is generated as it stands."""
    return exp.var(template.format(**{name: part.sql(dialect) for name, part in parts.items()}))


def moment(node, dialect):
    """Both engines want seconds and whole offsets, and Trino takes no string for a time."""
    found = node.is_string and MOMENT.fullmatch(node.name)
    if not found:
        return node
    day, minutes, seconds, zone = found.groups()
    zone = "+00:00" if zone == "Z" else zone + ":00" * (len(zone) == 3) if zone else ""
    text = exp.Literal.string(f"{day} {minutes}{seconds or ':00'}{zone}" if minutes else day)
    if dialect == "bigquery" or isinstance(node.parent, exp.Cast):
        return text
    kind = "timestamp(6) with time zone" if zone else "timestamp(6)" if minutes else "date"
    return exp.cast(text, kind, dialect=dialect)


def data_type(node, dialect):
    if dialect == "trino" and node.is_type(Type.TIMESTAMP, Type.TIMESTAMPTZ):
        return exp.DataType(this=node.this, expressions=[exp.Literal.number(6)])
    if dialect == "bigquery" and node.is_type(Type.DECIMAL) and len(node.expressions) == 2:
        precision, scale = (int(part.name) for part in node.expressions)
        if scale > 9 or precision - scale > 29:
            node.set("this", Type.BIGDECIMAL)
    return node


def series(table, dialect, count):
    """generate_series as a table. Neither engine steps through every type of time."""
    first, step = table.this.args["start"], table.this.args.get("step") or exp.Literal.number(1)
    numbers = f"generate_array(0, {count - 1})) as i"
    if dialect == "trino":
        # A sequence has at most 10,000 entries.
        numbers = f"sequence(0, {count - 1}, 1000)) as a(j), unnest(sequence(j, j + 999)) as b(i)"
    return filled(
        f"(select {{first}} + i * {{step}} as {{column}} from unnest({numbers} where i < {count})"
        " as {name}",
        dialect,
        first=first,
        step=step,
        column=table.args["alias"].columns[0],
        name=table.args["alias"].this,
    )


def is_date(node):
    is_parameter = isinstance(node, exp.Column) and re.fullmatch(r"param__\w*(date|day)", node.name)
    return is_parameter or (isinstance(node, exp.Cast) and node.to.is_type(Type.DATE))


def respell(node, dialect, schemas):
    match node:
        case exp.Literal() if node.is_int and node.to_py() >= 2**63:
            wide = "bignumeric" if dialect == "bigquery" else "decimal(38, 0)"
            return exp.cast(exp.Literal.string(node.name), wide, dialect=dialect)
        case exp.Literal():
            return moment(node, dialect)
        case exp.DataType():
            return data_type(node, dialect)
        case exp.Table(this=exp.GenerateSeries()):
            return series(node, dialect, node.meta["rows"])
        case exp.Table() if node.db in schemas:
            node.set("db", exp.to_identifier(schemas[node.db]))
        case exp.Update() | exp.Delete() if dialect == "bigquery" and not node.args.get("where"):
            node.set("where", exp.Where(this=exp.true()))
        case exp.TruncateTable() if dialect == "trino":
            return exp.Delete(this=node.expressions[0])
        case exp.Add() | exp.Sub() if dialect == "trino" and is_date(node.this):
            if not node.expression.find(exp.Interval):
                days = filled("({n}) * interval '1' day", dialect, n=node.expression)
                node.set("expression", days)
    return node


def convert(tree, dialect, schemas):
    for call in tree.find_all(exp.GenerateSeries):
        counting = f"select count(*) from {call.sql('duckdb')}"
        with duckdb.connect(config={"autoinstall_known_extensions": "false"}) as connection:
            connection.execute("set timezone = 'UTC'")
            call.parent.meta["rows"] = connection.execute(counting).fetchone()[0]
    root = exp.Paren(this=tree)
    for node in reversed(list(tree.dfs())):
        node.replace(respell(node, dialect, schemas))
    return root.this.sql(dialect)


def parse(sql, dialect):
    try:
        return [tree for tree in sqlglot.parse(sql, dialect) if tree]
    except sqlglot.errors.SqlglotError:
        return []


def translate(sql, dialect, schemas):
    """`schemas` renames schemas. Text that already suits the engine keeps its lines and comments,
    and so does text that cannot be parsed, since some tests make mistakes on purpose."""
    hidden = hide_marks(sql)
    statements = [convert(tree, dialect, schemas) for tree in parse(hidden, SOURCE)]
    # The parser is lenient: it reads PostgreSQL's types and calls in any dialect.
    if not statements or words(";".join(statements), dialect) == words(hidden, SOURCE):
        return sql
    return show_marks(";\n".join(statements))


def words(sql, dialect):
    tokens = sqlglot.tokenize(sql, dialect)
    spelt = [sql[token.start : token.end + 1] for token in tokens]
    return [word if "'" in word else word.lower() for word in spelt if word.lower() != "as"]
