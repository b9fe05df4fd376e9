"""All that a test's database holds, by the server's own names."""

from collections import Counter


def default_schema(project):
    return {"duckdb": "main", "postgres": "public"}.get(project.engine) or project.database.name


def schemas(project):
    """Each schema, with the names of its tables and views."""
    if project.database.has_journal:
        return {name: set(tables) for name, tables in project.database.relations().items()}
    theirs = "not like 'pg\\_%' escape '\\' and {0} <> 'information_schema'"
    names = project.sql(
        "select schema_name from information_schema.schemata where catalog_name ="
        f" current_database() and schema_name {theirs.format('schema_name')}"
    )
    tables = project.sql("select table_schema, table_name from information_schema.tables")
    return {name: {table for schema, table in tables if schema == name} for (name,) in names}


def contents(project):
    """Every row outside the environments, the ledger's included."""
    quote = "`" if project.engine == "bigquery" else '"'
    tables = [
        f"{quote}{schema}{quote}.{quote}{table}{quote}"
        for schema, names in schemas(project).items()
        for table in names
        if "__" not in schema
    ]
    if project.engine != "duckdb":
        return {table: Counter(project.native(f"select * from {table}")) for table in tables}
    with project.database.connect() as connection:
        return {
            table: Counter(connection.execute(f"select * from {table}").fetchall())
            for table in tables
        }
