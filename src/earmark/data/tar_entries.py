"""The entries of a tar archive. tarfile reads all of an entry's headers before it shows the entry."""

import io
import re
import tarfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from earmark.errors import ItemError

MAX_HEADER_BYTES = 2**20
"""For all that precedes one member's content: long names, extended headers and a sparse file's map."""

_EXTENDED = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_RECORD = re.compile(rb"(\d{1,20}) [^=\n]+=")
_LONGER_THAN_A_NAME = re.compile(rb"(?<!\d)\d{256}")


def open_tar(path: Path) -> tarfile.TarFile:
    return tarfile.open(path, errors="replace", tarinfo=_BoundedEntry)


def entries_of(archive: tarfile.TarFile) -> Iterator[tuple[tarfile.TarInfo, int]]:
    """Each entry, with the bytes that it costs to unpack it or to pass over it."""
    while entry := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]  # or every map and header would be kept
        pieces: Any = entry.sparse or ()
        edges = [edge for start, size in pieces if size for edge in (start, start + size)]
        stored_bytes = archive.offset - entry.offset_data
        if min(entry.size, stored_bytes) < 0 or any(a > b for a, b in pairwise([0, *edges])):
            raise tarfile.ReadError(f"{entry.name[:80]} has an impossible size or sparse map")
        # A global header is applied to every entry again, and a field costs far more than its few bytes.
        fields = len(pieces) + len(entry.pax_headers)
        header_bytes = max(entry.offset_data - entry.offset, fields * tarfile.BLOCKSIZE, len(entry.name))
        yield entry, header_bytes + max(entry.size, stored_bytes, sum(size for _, size in pieces))


class _HeaderReader:
    """Stands in for the archive's file while one entry's headers are read."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._left_bytes = MAX_HEADER_BYTES
        self._ahead = io.BytesIO()

    def tell(self) -> int:
        return int(self._file.tell())

    def peek(self, size: int) -> bytes:
        self._ahead = io.BytesIO(self.read(size))
        return self._ahead.getvalue()

    def read(self, size: int) -> bytes:
        if ahead := self._ahead.read():
            return ahead
        if not 0 <= size <= self._left_bytes:
            raise ItemError(
                f"the archive has a sparse map or header past the limit of {MAX_HEADER_BYTES >> 20} MiB. "
                "If you trust it, unpack it yourself"
            )
        self._left_bytes -= size
        data: bytes = self._file.read(size)
        if len(data) < size:
            raise EOFError("it ends inside a header")
        return data


class _BoundedEntry(tarfile.TarInfo):
    def _proc_member(self, archive: Any) -> tarfile.TarInfo:
        file = archive.fileobj
        if not isinstance(file, _HeaderReader):  # a header that follows another shares its limit
            archive.fileobj = _HeaderReader(file)
        try:
            if self.type in _EXTENDED:
                _check_records(archive.fileobj.peek(self.size + -self.size % tarfile.BLOCKSIZE))
            entry: tarfile.TarInfo = super()._proc_member(archive)  # type: ignore[misc]
            return entry
        finally:
            archive.fileobj = file


def _check_records(header: bytes) -> None:
    """Early releases of Python 3.11 take quadratic time over records that overlap, and over long numbers."""
    position = 0
    while (record := _RECORD.match(header, position)) and position + int(record[1]) > record.end():
        position += int(record[1])
    if header[position : position + 1].isdigit() or _LONGER_THAN_A_NAME.search(header):
        raise ValueError("an extended header is damaged")
