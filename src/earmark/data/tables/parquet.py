"""Parquet, with embedded media left in the file."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from earmark.data.tables.limits import check_shape, check_size, within_limits
from earmark.data.tables.table import Row, Table
from earmark.errors import InputError
from earmark.types import Clip

# Few, since a text that is stored once is unpacked for each row that repeats it.
_BATCH_ROWS = 64


def read_parquet(path: Path, file: IO[bytes] | None = None) -> Table:
    """Read all but the media. A cell that embeds some becomes a `Clip`; one that only names a file, its path.

    Given a seekable `file`, that is read instead, and `path` goes into the clips as it is.
    """
    import pyarrow
    import pyarrow.parquet

    clip_path = str(path.absolute()) if file is None else path.as_posix()
    try:
        with pyarrow.parquet.ParquetFile(path if file is None else file) as parquet:
            return _read_table(parquet, path, clip_path)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path.name} is not a readable Parquet file ({error}); fetch or save it again"
        ) from error


def _read_table(parquet: Any, path: Path, clip_path: str) -> Table:
    name, schema = path.name, parquet.schema_arrow
    markers = {field.name: marker for field in schema if (marker := _media_marker(field))}
    plain = [field.name for field in schema if field.name not in markers and not holds_bytes(field.type)]
    _check_footer(name, parquet.metadata, plain)
    media = {column: _media_cells(parquet, column, marker, clip_path) for column, marker in markers.items()}
    kept = {column.strip(): column for column in schema.names if column in media or column in plain}

    def rows() -> Iterator[Row]:
        for index, cells in enumerate(_plain_cells(parquet, plain)):
            cells.update((column, clips[index]) for column, clips in media.items())
            yield Row(f"{name}, row {index + 1}", {key: cells[column] for key, column in kept.items()})

    return Table(path, tuple(kept), within_limits(name, rows()))


def _check_footer(name: str, metadata: Any, plain: list[str]) -> None:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    read = [
        chunk for chunk in chunks if {chunk.path_in_schema, chunk.path_in_schema.split(".")[0]} & {*plain}
    ]
    check_shape(name, metadata.num_rows, sum(chunk.num_values for chunk in read))
    check_size(f"{name}, unpacked,", sum(chunk.total_uncompressed_size for chunk in read))


def _plain_cells(parquet: Any, columns: list[str]) -> Iterator[dict[str, Any]]:
    if not columns:
        return ({} for _ in range(parquet.metadata.num_rows))
    batches = parquet.iter_batches(batch_size=_BATCH_ROWS, columns=columns)
    return (cells for batch in batches for cells in batch.to_pylist())


def _media_cells(parquet: Any, column: str, marker: str, clip_path: str) -> list[Clip | str | None]:
    paths = _stored_paths(parquet, column)
    return [
        Clip(clip_path, member=column, row=row) if embedded else paths[row]
        for row, embedded in enumerate(_is_present(parquet, marker))
    ]


def _media_marker(field: Any) -> str | None:
    """For a column of media, the leaf that is null wherever a row embeds none."""
    members = members_of(field.type)
    if "bytes" in members:
        return f"{field.name}.bytes"
    if {"array", "sampling_rate"} <= members:
        return f"{field.name}.sampling_rate"
    return str(field.name) if not field.type.num_fields and holds_bytes(field.type) else None


def members_of(arrow_type: Any) -> set[str]:
    import pyarrow

    return {member.name for member in arrow_type} if pyarrow.types.is_struct(arrow_type) else set()


def holds_bytes(arrow_type: Any) -> bool:
    if str(arrow_type) in ("binary", "large_binary", "binary_view"):
        return True
    return any(holds_bytes(arrow_type.field(index).type) for index in range(arrow_type.num_fields))


def _stored_paths(parquet: Any, column: str) -> list[str | None]:
    if "path" not in members_of(parquet.schema_arrow.field(column).type):
        return [None] * int(parquet.metadata.num_rows)
    return list(parquet.read(columns=[f"{column}.path"]).flatten().column(0).to_pylist())


def _is_present(parquet: Any, leaf: str) -> list[bool]:
    """Which rows have a value. The footer's null counts tell, except in a row group that mixes both."""
    index = [column.path for column in parquet.schema].index(leaf)
    present: list[bool] = []
    for number in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(number)
        statistics = group.column(index).statistics
        nulls = statistics.null_count if statistics is not None else None
        if nulls in (0, group.num_rows):
            present += [nulls == 0] * group.num_rows
            continue
        for batch in parquet.iter_batches(batch_size=16, row_groups=[number], columns=[leaf]):
            values = batch.column(0)
            present += (values.flatten()[0] if values.type.num_fields else values).is_valid().to_pylist()
    return present
