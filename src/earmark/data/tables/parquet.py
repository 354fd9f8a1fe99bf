"""Parquet, with embedded media left in the file."""

from pathlib import Path
from typing import IO, Any

from earmark.data.tables.table import Row, Table
from earmark.errors import InputError
from earmark.types import Clip


def read_parquet(path: Path, file: IO[bytes] | None = None) -> Table:
    """Read all but the media. A cell that embeds some becomes a `Clip`; one that only names a file, its path.

    Given a seekable `file`, that is read instead, and `path` goes into the clips as it is.
    """
    import pyarrow
    import pyarrow.parquet

    clip_path = str(path.absolute()) if file is None else path.as_posix()
    try:
        with pyarrow.parquet.ParquetFile(path if file is None else file) as parquet:
            columns = _read_columns(parquet, clip_path)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{path.name} is not a readable Parquet file ({error}); fetch or save it again"
        ) from error
    name = path.name
    rows = [
        Row(f"{name}, row {number}", dict(zip(columns, cells, strict=True)))
        for number, cells in enumerate(zip(*columns.values(), strict=True), start=1)
    ]
    return Table(path, tuple(columns), rows)


def _read_columns(parquet: Any, clip_path: str) -> dict[str, list[Any]]:
    schema = parquet.schema_arrow
    markers = {field.name: marker for field in schema if (marker := _media_marker(field))}
    plain = [field.name for field in schema if field.name not in markers and not holds_bytes(field.type)]
    cells = parquet.read(columns=plain).to_pydict()
    for column, marker in markers.items():
        paths = _stored_paths(parquet, column)
        cells[column] = [
            Clip(clip_path, member=column, row=row) if embedded else paths[row]
            for row, embedded in enumerate(_is_present(parquet, marker))
        ]
    return {column.strip(): cells[column] for column in schema.names if column in cells}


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
