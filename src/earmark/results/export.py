"""A run's items and scores in the forms that other tools read."""

import csv
import io
import pickle
import re
import shutil
import unicodedata
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from earmark.atomic import writing_output
from earmark.benchmarks.audiocodecbench.layout import MEASURE, RECONSTRUCT, RECONSTRUCTION, scored_on
from earmark.benchmarks.base import Answered
from earmark.digest import digest
from earmark.errors import InputError
from earmark.media.source import AUDIO_EXTENSIONS
from earmark.redaction import redact_label
from earmark.results.run import ScoredRun
from earmark.results.scores import (
    answer_from,
    answer_record,
    benchmark_of,
    transcript_records,
    verdicts_by_judge,
)
from earmark.results.speech import fault_of, own_text
from earmark.scoring.aggregation import ItemScoreSet, own_value
from earmark.scoring.rules import ItemScore, Rule
from earmark.scoring.transcripts.rules import alignment_of
from earmark.store.artifacts import MediaCache
from earmark.store.folder import StoredRun
from earmark.store.inputs import refuse_to_overwrite
from earmark.store.schema import to_json
from earmark.store.speech import require_speech_files, speech_clip
from earmark.store.stages import NOT_DONE
from earmark.types import ORIGINAL, Clip, Counts, Item, Record, Score

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")

AUDIO_TABLE = "files.csv"
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Windows has no such files
_LONGEST_NAME_BYTES, _DEEPEST = 120, 6


def item_rows(run: StoredRun, score_sets: Sequence[ItemScoreSet]) -> Iterator[dict[str, Any]]:
    benchmark = benchmark_of(run)
    for variant in (ORIGINAL, *run.manifest.variants):
        shown = [
            (score_set, {item.id: item_score for item, item_score in score_set.scored_items})
            for score_set in score_sets
            if score_set.variant == variant and not score_set.rule.facet and not score_set.rule.summary
        ]
        for item in run.items:
            item_scores = [(score_set, by_id[item.id]) for score_set, by_id in shown if item.id in by_id]
            answer = answer_from(run, benchmark, item, answer_record(run, item, variant))
            row = _row(run, item, variant, item_scores)
            row["verdicts"] = verdicts_by_judge(run, answer, variant) if answer else {}
            if benchmark.word_for_word:  # aligned again for each row, since a run keeps only the errors
                row["alignment"] = [step._asdict() for step in alignment_of(answer).steps] if answer else None
            if run.manifest.stopped_early:  # the file travels without the run's notes
                row["stopped_early"] = True
            yield row


def _row(
    run: StoredRun, item: Item, variant: str, item_scores: Sequence[tuple[ItemScoreSet, ItemScore]]
) -> dict[str, Any]:
    record = answer_record(run, item, variant)
    reply = record.reply if record else None
    transcribed = transcript_records(run, item, variant)
    headline = item_scores[0][1] if item_scores else None  # a clip that only trains a probe has no score
    return {
        "id": redact_label(item.id),
        "variant": variant,
        "state": headline.state if headline else None,
        "media": [str(clip) for clip in item.clips],
        "question": item.asked,
        "choices": list(item.choices),
        "references": list(item.references),
        "system_prompt": record.system if record else None,
        "history": [{"role": turn.role, "text": turn.text} for turn in record.history] if record else [],
        "prompt": record.prompt if record else None,
        "transcripts": [found.reply.text for found in transcribed if found.reply],
        "reply": reply.text if reply else None,
        **(_speech_columns(run, record) if run.manifest.spoken else {}),
        "finish": reply.finish if reply else None,
        "error": headline.read if headline and headline.state == "failed" else None,
        "latency_s": record.latency_s if record else None,
        "sent": [
            {name: value for name, value in clip.items() if name != "stamp"}
            for found in (*transcribed, record)
            for clip in (found.media if found else ())
        ],
        "tags": {tag: redact_label(value) for tag, value in item.tags.items()},
        "marks": {
            _title(score_set): item_score_json(score_set.rule, item, item_score)
            for score_set, item_score in item_scores
        },
    }


def _speech_columns(run: StoredRun, record: Record | None) -> dict[str, Any]:
    speech = record.speech if record else None
    return {
        "reply_audio": speech and speech_clip(run.folder, speech).path,
        "reply_duration_s": speech and speech.duration_s,
    }


def _title(score_set: ItemScoreSet) -> str:
    return ".".join(filter(None, (score_set.rule.metric, score_set.rule.name, score_set.judge)))


def item_score_json(rule: Rule, item: Item, item_score: ItemScore) -> dict[str, Any]:
    withheld = item.choices and not item.references
    value = own_value(item_score) if item_score.is_counted and rule.is_ratio and not withheld else None
    if value is not None and rule.link is not None:
        value = rule.link(value)
    return {"state": item_score.state, "read": item_score.read, "value": value, "weight": item_score.weight}


def flat_metrics(scores: Sequence[Score], counts: Counts) -> dict[str, float]:
    """For experiment trackers. Keys hold only letters, digits and underscores: they refuse other signs."""
    judges: dict[tuple[str, str], str | None] = {}
    named: dict[tuple[str, ...], float | None] = {}
    for score in scores:
        is_first_judge = judges.setdefault((score.metric, score.rule), score.judge) == score.judge
        words = (
            score.metric,
            *([] if score.rule == "careful" else [score.rule]),
            *([] if is_first_judge else [score.judge or ""]),
            *([] if score.variant == ORIGINAL else [score.variant]),
            *(word for pair in score.group.items() for word in pair),
        )
        named[words] = score.value
        if not score.group:
            named |= {(*words, "low"): score.low, (*words, "high"): score.high}
            named[*words, "worst"] = score.worst if score.counts.failed else None
    named |= {("items",) if state == "items" else ("items", state): n for state, n in asdict(counts).items()}

    keys = {words: re.sub(r"\W+", "_", "_".join(words)) for words in named}
    uses = Counter(keys.values())
    return {
        key if uses[key] == 1 or len(words) == 1 else f"{key}_{digest(words)[:6]}": float(value)
        for words, key in keys.items()
        if (value := named[words]) is not None
    }


def export(run: StoredRun, score_sets: Sequence[ItemScoreSet], format: str, to: Path) -> Path:
    benchmark = benchmark_of(run)
    upstream, is_codec = benchmark.file_format, run.manifest.codec is not None
    if format == "audio" and is_codec:
        return _export_reconstructions(run, to)
    if format == "audio" and run.manifest.spoken:
        return _export_speech(run, to)
    sources = [run]
    content: Iterable[bytes]
    if format == "jsonl":
        content = map(to_json, item_rows(run, score_sets))
    elif format == "csv":
        content = _csv(item_rows(run, score_sets))
    elif format == "model-index":
        from earmark.results.model_index import is_model_card, model_index

        content = [model_index(ScoredRun(run), to)]
        sources = [] if is_model_card(to) else sources
    elif upstream is not None and format == upstream.name:
        records = ((item, answer_record(run, item)) for item in run.items)
        answered = [Answered(item, *((r.prompt, r.reply) if r else (None, None))) for item, r in records]
        content = [upstream.write(answered)]
    else:
        audio = ["audio"] if is_codec or run.manifest.spoken else []
        offered = ", ".join(["jsonl", "csv", *([upstream.name] if upstream else []), *audio, "model-index"])
        raise InputError(f'A run of {benchmark.name} cannot be written as "{format}". Use one of: {offered}.')
    refuse_to_overwrite(to, sources)
    with writing_output(to, "Give --to the path of a file.") as file:
        file.writelines(content)
    return to


def _csv(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """The rows wait in a temporary file, since the last of them may add a column."""
    places: dict[str, int] = {}
    with TemporaryFile() as waiting:
        for row in rows:
            cells = {places.setdefault(name, len(places)): _cell(value) for name, value in _flatten(row)}
            pickle.dump({place: str(cell) for place, cell in cells.items() if cell is not None}, waiting)
        end = waiting.tell()
        waiting.seek(0)
        yield BOM_UTF8 + _csv_line(places)  # Excel needs it to read UTF-8
        while waiting.tell() < end:
            yield _csv_line(map(pickle.load(waiting).get, range(len(places))))


def _csv_line(cells: Iterable[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode(errors="replace")


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _cell(value: object) -> object:
    if isinstance(value, list):
        return to_json(value).decode().strip() if value else ""
    return without_formula(value) if isinstance(value, str) else value


def without_formula(text: str) -> str:
    """A spreadsheet would run a text such as "=HYPERLINK(...)"."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


# Spoken replies, and a codec's reconstructed audio


def _export_speech(run: StoredRun, folder: Path) -> Path:
    """Each reply of the original variant, and a table of all items, with the reason for any that has none."""
    records = {item.id: answer_record(run, item) for item in run.items}
    spoken = {item_id: record.speech for item_id, record in records.items() if record and record.speech}
    require_speech_files(run.folder, spoken.values())
    names = _file_names(list(records))
    rows = [
        {
            "file": names[item_id] if item_id in spoken else None,
            "id": redact_label(item_id),
            "transcript": record.reply.text if record and record.reply else None,
            "own_text": record and own_text(run, record),
            "fault": record and fault_of(record),
            "error": record.error if record else NOT_DONE,
        }
        for item_id, record in records.items()
    ]
    files = {names[item_id]: speech_clip(run.folder, speech) for item_id, speech in spoken.items()}
    return _write_audio(run, folder, files, b"".join(_csv(rows)))


def reconstructions(run: StoredRun) -> list[tuple[Item, Record | None]]:
    """Each clip that the codec was to reconstruct, and what came of it."""
    items = filter(scored_on(RECONSTRUCTION), run.items)
    return [(item, answer_record(run, item, stage=RECONSTRUCT)) for item in items]


def _export_reconstructions(run: StoredRun, folder: Path) -> Path:
    """Each output as the decoder gave it, and a table of all clips, with the reason for any that has none."""
    outcomes, cache = reconstructions(run), MediaCache()
    if not outcomes:
        raise InputError(f"{run.folder} has no audio to write, since reconstruction is not among its axes.")
    coded = {item.id: record for item, record in outcomes if record and record.reply}
    if lost := [item_id for item_id, record in coded.items() if not cache.has(record.request or "")]:
        raise InputError(
            f"The cache no longer holds the audio of {len(lost):,} of {len(coded):,} clips, such as "
            f"{redact_label(lost[0])}. Run the `earmark codec` command that made {run.folder} again, "
            "which codes them anew, or set EARMARK_CACHE to the cache that it used."
        )
    names = _file_names([item.id for item, _ in outcomes])
    table = b"".join(_csv(_audio_row(run, item, record, names[item.id]) for item, record in outcomes))
    files = {names[item_id]: cache.clip(record) for item_id, record in coded.items()}
    return _write_audio(run, folder, files, table)


def _write_audio(run: StoredRun, folder: Path, files: Mapping[str, Clip], table: bytes) -> Path:
    try:
        _check_audio_folder(run, folder)
        with _filling(folder):
            for name, clip in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(clip.path, folder / name)
            (folder / AUDIO_TABLE).write_bytes(table)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder}: {error.strerror or error}. Give --to a new folder."
        ) from error
    return folder


def _check_audio_folder(run: StoredRun, folder: Path) -> None:
    """Files that are there already might be originals, or pass for this run's."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Give --to a new or empty folder.")
    if (data := run.manifest.settings.data) and folder.resolve().is_relative_to(Path(data).resolve()):
        raise InputError(
            f"{folder} lies inside {data}, where its files would count as originals. Write elsewhere."
        )


@contextmanager
def _filling(empty: Path) -> Iterator[None]:
    """If the block fails, the folder is left empty."""
    empty.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in empty.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        raise


def _audio_row(run: StoredRun, item: Item, record: Record | None, name: str) -> dict[str, Any]:
    clip, measured = item.clips[0], answer_record(run, item, stage=MEASURE)
    error = None if record and record.reply else (record and record.error) or NOT_DONE
    return {
        "file": None if error else name,
        "id": redact_label(item.id),
        "original": str(clip),
        "start_s": clip.start_s,
        "end_s": clip.end_s,
        "delay_ms": measured.reply.details["careful"]["delay_ms"] if measured and measured.reply else None,
        "text": next(iter(item.references), None),
        "error": error,
    }


def _file_names(ids: Sequence[str]) -> dict[str, str]:
    """By id. Subfolders stay, since other tools pair files by their paths; names that would clash differ."""

    def key(stem: str) -> str:
        """As a file system that ignores case and the forms of accents sees it."""
        return unicodedata.normalize("NFKC", stem).casefold()

    stems = {item_id: _safe_stem(redact_label(item_id)) for item_id in ids}
    uses = Counter(map(key, stems.values()))
    return {
        item_id: f"{stem}.wav" if uses[key(stem)] == 1 else f"{stem}~{digest(item_id)[:12]}.wav"
        for item_id, stem in stems.items()
    }


def _safe_stem(item_id: str) -> str:
    stem, dot, extension = item_id.rpartition(".")
    path = stem if dot + extension.lower() in AUDIO_EXTENSIONS else item_id
    parts = [_safe_name(part) for part in re.split(r"[/\\]", path) if part.strip(".")]
    *folders, name = parts[-_DEEPEST:] or ["_"]
    # A folder must not take the name of a file.
    return "/".join([*(re.sub(r"(?i)\.(wav|csv)$", r"_\1", each) for each in folders), name])


def _safe_name(text: str) -> str:
    """One that a shell, a spreadsheet and any file system take as it is."""
    kept = "".join(each if unicodedata.category(each)[0] in "LMN" or each in ".-" else "_" for each in text)
    name = re.sub(r"^[.-]|\.$", "_", kept.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore"))
    return f"_{name}" if _DEVICE.match(name) else name
