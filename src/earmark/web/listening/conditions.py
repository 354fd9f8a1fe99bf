"""The runs that go into a test: the clips that they share, their audio and their metrics."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from earmark.benchmarks.audiocodecbench.layout import MEASURE, RECONSTRUCT
from earmark.data.clips import read_clip
from earmark.digest import digest, digest_bytes, digest_file
from earmark.errors import InputError, ItemError
from earmark.media.audio import decode_audio
from earmark.results.compare.load import RunSource, label_runs, load_runs
from earmark.results.formatting import PARTS_OF_WER
from earmark.results.run import ScoredRun
from earmark.results.scores import answer_record
from earmark.scoring.synthesis import reading_of
from earmark.store.artifacts import MediaCache
from earmark.store.hashes import folder_hash
from earmark.store.speech import require_speech_files, speech_clip
from earmark.text import listed
from earmark.types import ANSWER, ORIGINAL, Audio, Item, Record
from earmark.web.listening.design import CODEC, SYNTHESISER, Condition

_MOST_CODECS = 9  # MUSHRA allows 12 stimuli, and three are the hidden reference and the anchors
_SILENCE_HZ = 48_000
_NOT_ABOUT_SOUND = ("real_time_factor", "delay_ms", "first_audio_s", "speech_text_wer", *PARTS_OF_WER)


class CodecCondition:
    """One codec's run, as a condition of the test."""

    def __init__(self, run: ScoredRun, name: str, condition_id: str) -> None:
        self.name, self.condition_id, self.run = name, condition_id, run.stored
        found = self._outcomes()
        self._coded = {item.id: (item, record) for item, record in found if record and record.reply}
        self.failures = sum(1 for _, record in found if record and not record.reply)

    def _outcomes(self) -> list[tuple[Item, Record | None]]:
        return [(item, answer_record(self.run, item, stage=RECONSTRUCT)) for item in self.run.items]

    @property
    def sources(self) -> set[tuple[str, str]]:
        """The id of each clip that was coded, and a hash of its sound."""
        return {
            (item.id, digest(record.media[0]["hash"], item.clips[0].start_s, item.clips[0].end_s))
            for item, record in self._coded.values()
        }

    @property
    def coded_at_s(self) -> float:
        """When the latest clip was coded, in Unix time."""
        return max(record.time_s or 0 for _, record in self._coded.values())

    def original(self, item_id: str) -> Audio:
        item, record = self._coded[item_id]
        clip = item.clips[0]
        try:
            source = read_clip(clip)
            if _content_hash(source) != record.media[0]["hash"]:
                raise ItemError("it has changed since it was coded. Run the `earmark codec` command again")
            return decode_audio(source, None, clip.start_s, clip.end_s)
        except ItemError as error:
            raise InputError(f"{clip}: {error}.") from error

    def output(self, item_id: str) -> Audio:
        _, record = self._coded[item_id]
        if not MediaCache().has(record.request or ""):
            raise InputError(
                f"What {self.name} made of {item_id} is no longer in the cache. "
                f"Run the `earmark codec` command that made {self.run.folder} again."
            )
        return decode_audio(read_clip(MediaCache().clip(record)))

    def delay_ms(self, item_id: str) -> float | None:
        """The one at which the run scored the clip, and which the clip alone may not show."""
        record = answer_record(self.run, self._coded[item_id][0], stage=MEASURE)
        delay_ms = record.reply.details["careful"]["delay_ms"] if record and record.reply else None
        return delay_ms if isinstance(delay_ms, float) else None

    def output_hash(self, item_id: str) -> str | None:
        """None if the cache no longer holds it."""
        _, record = self._coded[item_id]
        if not MediaCache().has(record.request or ""):
            return None
        return _content_hash(read_clip(MediaCache().clip(record)))

    def condition(self, item_ids: Collection[str]) -> Condition:
        """The run's metrics on these clips alone."""
        layout = self.run.manifest.codec and replace(self.run.manifest.codec, token_axes=[], group_by=[])
        items = [item for item in self.run.items if item.id in item_ids]
        narrowed = ScoredRun(
            replace(self.run, manifest=replace(self.run.manifest, codec=layout), items=items)
        )
        metrics = {
            score.metric: {"value": score.value, "low": score.low, "high": score.high, "n": score.n}
            for score in narrowed.scores
            if (score.rule, score.variant) == ("careful", ORIGINAL)
            and not score.group
            and score.metric not in _NOT_ABOUT_SOUND
        }
        return Condition(self.condition_id, self.name, metrics)


class SpeechCondition(CodecCondition):
    """One run of speech synthesis. The original is the item's human reading."""

    def _outcomes(self) -> list[tuple[Item, Record | None]]:
        found = ((item, self.run.records.get((item.id, ORIGINAL, ANSWER))) for item in self.run.items)
        return [(item, it) for item, it in found if reading_of(item) and it and it.basis == item.fingerprint]

    @property
    def sources(self) -> set[tuple[str, str]]:
        return {(item.id, item.fingerprint) for item, _ in self._coded.values()}

    def original(self, item_id: str) -> Audio:
        clip = self._coded[item_id][0].clips[-1]
        try:
            return decode_audio(read_clip(clip), None, clip.start_s, clip.end_s)
        except ItemError as error:
            raise InputError(f"{clip}: {error}.") from error

    def output(self, item_id: str) -> Audio:
        """A system that said nothing is rated on its silence."""
        import numpy as np

        if (speech := self._coded[item_id][1].speech) is None:
            return Audio(np.zeros(_SILENCE_HZ // 10, np.float32), _SILENCE_HZ)
        require_speech_files(self.run.folder, [speech])
        return decode_audio(read_clip(speech_clip(self.run.folder, speech)))

    def output_hash(self, item_id: str) -> str | None:
        speech = self._coded[item_id][1].speech
        return speech.hash if speech else ""


def _content_hash(source: Path | bytes) -> str:
    return digest_file(source) if isinstance(source, Path) else digest_bytes(source)


def outputs_hash(codecs: Sequence[CodecCondition], item_ids: Sequence[str]) -> str | None:
    hashes = [codec.output_hash(item_id) for codec in codecs for item_id in item_ids]
    return None if None in hashes else digest(hashes)


def coded_runs(sources: Iterable[RunSource]) -> tuple[list[ScoredRun], list[str]]:
    """The runs that hold coded audio, and a note on each of the others."""
    runs, flags = load_runs(sources, None, {})
    usable = [
        run for run in runs if _has_readings(run) or (run.manifest.codec and run.manifest.codec.metrics)
    ]
    if not usable:
        raise InputError(
            "A listening test needs runs with coded audio, or of speech synthesis. Make them with "
            "`earmark codec CODEC --data SOURCE`, or run a table with the columns say and reading."
            if not any(run.benchmark.kind == "synthesis" for run in runs)
            else "A listening test of speech synthesis needs a human reading of the texts as its reference. "
            "Add the column reading to the table, and run it again; no speech is made twice."
        )
    notes = [
        f"{run.folder} is left out: "
        + (
            "its table has no column reading."
            if run.benchmark.kind == "synthesis"
            else "it holds no coded audio."
        )
        for run in runs
        if run not in usable
    ]
    return usable, [*(flag.message for flag in flags), *notes]


def _has_readings(run: ScoredRun) -> bool:
    return run.benchmark.kind == "synthesis" and any(map(reading_of, run.items))


def codec_conditions(usable: Sequence[ScoredRun]) -> list[CodecCondition]:
    """One for each codec, in an order of their own."""
    if len(corpora := sorted({run.manifest.benchmark for run in usable})) > 1:
        raise InputError(f"These runs are on different data: {listed(corpora)}. Name the runs on one.")
    is_speech = _has_readings(usable[0])
    if any(_has_readings(run) != is_speech for run in usable):
        raise InputError("These runs are of codecs and of speech synthesis. Name the runs of one kind.")
    # Runs of one codec differ only in what was measured; the one with the most clips stands for them.
    by_size = sorted(usable, key=lambda run: (len(run.items), run.folder.name))
    distinct = {
        folder_hash(run.manifest.system, run.manifest.settings)
        if is_speech
        else run.manifest.system.fingerprint: run
        for run in by_size
    }
    usable = sorted(distinct.values(), key=lambda run: run.folder.resolve().name)
    if len(usable) > _MOST_CODECS:
        raise InputError(
            f"A test holds at most {_MOST_CODECS} codecs (12 stimuli, with the hidden reference and two "
            f"anchors), not {len(usable)}. Name fewer runs."
        )
    named = enumerate(zip(usable, label_runs(usable), strict=True), 1)
    kind, prefix = (SpeechCondition, SYNTHESISER) if is_speech else (CodecCondition, CODEC)
    return [kind(run, name, f"{prefix}{number}") for number, (run, name) in named]
