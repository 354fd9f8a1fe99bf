"""The latest record under each key, in little memory."""

import pickle
import zlib
from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import fields
from operator import attrgetter
from sys import intern

from earmark.types import Record, Reply

RecordKey = tuple[str, str, str]
"""Item, variant and stage."""

_MOST_UNPACKED = 5000
_WINDOW_BITS = 12
_RECORD_NAMES = [field.name for field in fields(Record)]
_REPLY = _RECORD_NAMES.index("reply")
_record_values = attrgetter(*_RECORD_NAMES)
_reply_values = attrgetter(*(field.name for field in fields(Reply)))


def key_of(record: Record) -> RecordKey:
    return record.item, record.variant, record.stage


class Records(MutableMapping[RecordKey, Record]):
    """A dictionary that packs all but its first few thousand records, and unpacks each when it is read.

    A record takes 1 to 3 kB as objects. Deflated against another of its stage, which has the same prompt
    template and much the same details, it takes about a tenth of that. The bytes never leave the process.
    """

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._held: dict[RecordKey, Record | bytes] = {}
        self._samples: dict[str, bytes] = {}
        for record in records:
            self[key_of(record)] = record

    def __getitem__(self, key: RecordKey) -> Record:
        held = self._held[key]
        if isinstance(held, Record):
            return held
        values = pickle.loads(zlib.decompressobj(-_WINDOW_BITS, self._samples[key[2]]).decompress(held))
        values[_REPLY] = values[_REPLY] and Reply(*values[_REPLY])
        return Record(*values)

    def __setitem__(self, key: RecordKey, record: Record) -> None:
        if len(self._held) < _MOST_UNPACKED:
            self._held[key] = record
        else:
            item, variant, stage = key
            self._held[item, intern(variant), intern(stage)] = self._packed(stage, record)

    def __delitem__(self, key: RecordKey) -> None:
        del self._held[key]

    def __contains__(self, key: object) -> bool:
        return key in self._held

    def __iter__(self) -> Iterator[RecordKey]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)

    def _packed(self, stage: str, record: Record) -> Record | bytes:
        values = list(_record_values(record))  # pickling the dataclasses themselves is slower by half
        values[_REPLY] = record.reply and _reply_values(record.reply)
        try:
            pickle.loads(pickled := pickle.dumps(values))
        except Exception:  # a user's model may put any object into a reply's details, and not all come back
            return record
        sample = self._samples.setdefault(stage, pickled[: 2 ** (_WINDOW_BITS - 1)])
        deflater = zlib.compressobj(wbits=-_WINDOW_BITS, memLevel=3, zdict=sample)
        return deflater.compress(pickled) + deflater.flush()
