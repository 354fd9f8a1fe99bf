import shutil
import tracemalloc

import pytest

import earmark
from earmark.errors import StoppedError
from earmark.runner import reply_cache
from earmark.runner.reply_cache import ReplyCache
from earmark.store import records
from earmark.store.schema import storable_record
from earmark.types import Record, Reply
from tests.support.media import tone
from tests.support.tables import pitch_table


def verdict(item, text, time_s=1.0, request="r", model=None):
    reply = Reply(text, details={"model": model} if model else {})
    return Record(item, "original", "judge/1/rating", "b", request, reply=reply, time_s=time_s)


def write_log(folder, *given):
    folder.mkdir(exist_ok=True)
    (folder / "records.jsonl").write_bytes(b"".join(storable_record(record)[1] for record in given))
    return folder


def cache_of(own, *others, model=None):
    cache = ReplyCache("judge", 0.0, others)
    cache.add_own(own, bool, bool)
    for folder in others:
        cache.add_borrowed(folder, bool)
    cache.seal(model)
    return cache


def text_for(cache, item, request="r"):
    found = cache.reply_to((item, "original", "judge/1/rating"), request)
    return found and found.reply.text


def test_an_item_keeps_its_reply_and_otherwise_the_runs_own_latest_and_then_the_newest_count(tmp_path):
    own = write_log(tmp_path / "own", verdict("a", "a1", 9), verdict("a", "a2", 2), verdict("b", "b1", 1))
    old = write_log(
        tmp_path / "old", verdict("c", "c1", 3), verdict("c", "old", 3, "s"), verdict("a", "a3", 99)
    )
    new = write_log(tmp_path / "new", verdict("d", "new", 4, "s"), verdict("d", "other", 5, "s", model="x"))
    cache = cache_of(own, old, new, model="y")
    assert [text_for(cache, item) for item in "abce"] == ["a2", "b1", "c1", "b1"]
    assert [text_for(cache, "e", request) for request in "st"] == ["new", None]


def test_a_lender_that_is_rewritten_or_removed_meanwhile_lends_nothing(tmp_path):
    other = write_log(tmp_path / "other", verdict("a", "5"))
    cache = cache_of(tmp_path / "own", other)
    assert text_for(cache, "a") == "5"
    write_log(other, verdict("a", "1"))
    assert text_for(cache, "a") is None
    shutil.rmtree(other)
    assert text_for(cache, "a") is None


def test_a_full_disk_stops_the_run_and_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(reply_cache, "_TABLES", reply_cache._TABLES + "PRAGMA max_page_count = 5;")
    own = write_log(tmp_path / "own", *(verdict(str(item), "5") for item in range(500)))
    with pytest.raises(StoppedError, match=r"disk is full.*TMPDIR"):
        cache_of(own)


class Judge:
    fingerprint, calls = "1", 0

    def __call__(self, request):
        Judge.calls += 1
        return "Rating: 5"


def test_other_runs_verdicts_are_borrowed_without_being_held(here):
    rows = [{"audio": (tone(200, 0.05), 16000), "question": f"{n}?", "answer": "rain"} for n in range(20)]

    def peak_bytes(name):
        tracemalloc.start()
        earmark.run(rows, lambda request: "rain " * 1000, judge=Judge(), name=name)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    first = earmark.run(rows, lambda request: "rain " * 1000, judge=Judge(), name="first").folder
    paid = Judge.calls
    earmark.run(rows, lambda request: "rain " * 1000, judge=Judge(), name="second")
    beside_few = peak_bytes("third")
    for number in range(30):
        shutil.copytree(first, first.with_name(f"copy-{number}"))
    assert peak_bytes("fourth") - beside_few < 0.1 * 30 * (first / "records.jsonl").stat().st_size / 2
    assert Judge.calls == paid


def test_a_run_of_packed_records_scores_resumes_and_exports_alike(here, monkeypatch):
    def rows_of(run):
        return [row | {"latency_s": None} for row in run.rows()]

    table = pitch_table(here)
    plain = earmark.run(table, "baseline:random", out="plain")
    monkeypatch.setattr(records, "_MOST_UNPACKED", 1)
    first, resumed = (earmark.run(table, "baseline:random") for _ in range(2))
    for run in (first, resumed, earmark.load_run(first.folder)):
        assert (run.scores, rows_of(run)) == (plain.scores, rows_of(plain))
    assert resumed.to_json()["reused"]["count"] == len(
        (first.folder / "records.jsonl").read_text().splitlines()
    )
