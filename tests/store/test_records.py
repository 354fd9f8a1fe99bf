import math
import threading
import tracemalloc
from dataclasses import replace
from urllib.error import HTTPError

import pytest

from earmark.digest import digest
from earmark.store import records
from earmark.store.records import Records, key_of
from earmark.types import Clip, Record, Reply, Speech, Turn


@pytest.fixture(autouse=True)
def pack_early(monkeypatch):
    monkeypatch.setattr(records, "_MOST_UNPACKED", 1)


def answered(number, stage="answer"):
    media = ({"hash": digest("clip", number), "stamp": digest(number)[:16], "duration_s": number / 7},)
    prompt = f"What is heard in recording {number}?\nA. rain\nB. wind\nAnswer with the letter alone."
    reply = Reply("A", usage={"input_tokens": number}, details={"model": "m", "pair": (1, math.inf)})
    return Record(f"q{number}", "original", stage, digest(-number)[:16], digest(number), prompt, media, reply)


def test_packed_records_behave_as_in_a_dictionary():
    given = [
        *(answered(number, stage) for number in range(3) for stage in ("answer", "judge/1/rating")),
        replace(answered(0), reply=None, error="it failed \ud800", latency_s=0.5, time_s=1.5),
        replace(answered(4), speech=Speech("ab", 1.0, "silent"), history=(Turn("user", ("a", Clip("b"))),)),
        replace(answered(5), reply=Reply("B", "length", details={"unpicklable": threading.Lock()})),
        replace(answered(6), reply=Reply("B", details={"retried": HTTPError("url", 503, "busy", {}, None)})),
    ]
    assert list(Records(given).items()) == list({key_of(record): record for record in given}.items())


def test_a_packed_record_takes_under_a_third_of_the_memory():
    def size(hold):
        tracemalloc.start()
        held = hold(map(answered, range(500)))
        used, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(held) == 500
        return used

    assert size(Records) < size(lambda given: {key_of(record): record for record in given}) / 3
