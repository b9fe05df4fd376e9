# Everything is at its default: UTC, and DuckDB in warehouse.duckdb.
