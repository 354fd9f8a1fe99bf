"""The user's own table, or rows in memory, as the items of a benchmark."""

from earmark.benchmarks.own_table.read import OwnTable, Recordings, read_own_table, read_recordings

__all__ = ["OwnTable", "Recordings", "read_own_table", "read_recordings"]
