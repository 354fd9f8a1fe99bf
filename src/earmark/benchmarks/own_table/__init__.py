"""The user's own table, or rows in memory, as the items of a benchmark."""

from earmark.benchmarks.own_table.read import OwnTable, read_own_table

__all__ = ["OwnTable", "read_own_table"]
