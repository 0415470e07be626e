"""The queries that DuckDB runs, in memory. Values from dumps and users enter only as parameters."""

import duckdb
import pyarrow as pa


def json_field(table: pa.Table, name: str) -> pa.ChunkedArray:
    """One key of each row's `fields`, as JSON text."""
    pointer = "/" + name.replace("~", "~0").replace("/", "~1")
    with _connect() as connection:
        connection.register("episodes", table.select(["fields"]))
        query = connection.sql(
            "SELECT json_extract(fields, ?)::VARCHAR AS value FROM episodes", params=[pointer]
        )
        values: pa.Table = query.to_arrow_table()
        return values["value"]


def _connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )
