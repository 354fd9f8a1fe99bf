"""Arrow files, and the folders of them that the `datasets` library's `save_to_disk` writes."""

from pathlib import Path
from typing import Any

import orjson

from earmark.data.files import inside_name
from earmark.data.tables.limits import check_shape, within_limits
from earmark.data.tables.parquet import holds_bytes, members_of
from earmark.data.tables.table import Row, Table
from earmark.errors import InputError
from earmark.types import Clip

STREAM_SIGNATURE = b"\xff\xff\xff\xff"
SHARD_LIST = "state.json"
_SPLIT_LIST = "dataset_dict.json"


def map_arrow(path: Path) -> Any:
    """The file as a table that lies on the disk: only the cells that are used are ever read."""
    import pyarrow

    with pyarrow.memory_map(str(path)) as file:
        return pyarrow.ipc.open_stream(file).read_all()


def read_arrow(path: Path) -> Table:
    """Read all but the media. A cell that embeds some becomes a `Clip`; one that names a file, its path."""
    import pyarrow

    try:
        stored = map_arrow(path)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Arrow file ({error}); fetch or save it again") from error
    check_shape(path.name, stored.num_rows, stored.num_rows * stored.num_columns)
    columns = {name: _cells(stored[name], name, str(path.absolute())) for name in stored.column_names}
    rows = [
        Row(f"{path.parent.name}/{path.name}, row {number}", dict(zip(columns, cells, strict=True)))
        for number, cells in enumerate(zip(*columns.values(), strict=True), start=1)
    ]
    return Table(path, tuple(columns), within_limits(path.name, rows))


def is_saved_dataset(folder: Path) -> bool:
    return (folder / SHARD_LIST).is_file() or (folder / _SPLIT_LIST).is_file()


def read_saved_dataset(folder: Path) -> Table:
    """The rows of every shard. Where each split has a subfolder, its name becomes the column `split`."""
    if (folder / SHARD_LIST).is_file():
        shards = shard_names(folder / SHARD_LIST)
        return Table.from_rows(folder, [row for name in shards for row in read_arrow(folder / name).rows])
    rows = [
        Row(row.place, {"split": listing.parent.name, **row.cells})
        for listing in sorted(folder.glob(f"*/{SHARD_LIST}"))
        for row in read_saved_dataset(listing.parent).rows
    ]
    return Table.from_rows(folder, rows)


def shard_names(listing: Path) -> list[str]:
    """The Arrow files that hold a saved data set's rows. Others beside them are caches of the library."""
    try:
        names = [
            inside_name(shard["filename"]) for shard in orjson.loads(listing.read_bytes())["_data_files"]
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{listing} does not list Arrow files; fetch or save the data set again") from error
    if None in names:
        raise InputError(f"{listing} lists a file outside its folder; fetch or save the data set again")
    return [name for name in names if name]


def _cells(column: Any, name: str, clip_path: str) -> list[Any]:
    members = members_of(column.type)
    if "bytes" in members or {"array", "sampling_rate"} <= members:
        fields = dict(zip((field.name for field in column.type), column.flatten(), strict=True))
        media, paths = fields["bytes" if "bytes" in members else "array"], fields.get("path")
    elif holds_bytes(column.type):
        media, paths = column, None
    else:
        return list(column.to_pylist())
    named = [None] * len(column) if paths is None else paths.to_pylist()
    return [
        Clip(clip_path, member=name, row=row) if embedded else named[row]
        for row, embedded in enumerate(media.is_valid().to_pylist())
    ]
