"""A run's scores as the `model-index` of a model card on the Hugging Face hub."""

import re
from pathlib import Path
from typing import Any

import yaml

from earmark.data.reader import Location
from earmark.errors import InputError
from earmark.redaction import redact_label
from earmark.results.compare.entries import Entry
from earmark.results.formatting import format_value
from earmark.results.run import ScoredRun
from earmark.types import ORIGINAL, Score
from earmark.version import VERSION

_KEY = "model-index"
_TASKS = {
    "transcription": "automatic-speech-recognition",
    "classification": "audio-classification",
    "synthesis": "text-to-speech",
}
_METADATA = re.compile(r"\s*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)


def model_index(run: ScoredRun, to: Path) -> bytes:
    """YAML or, for a Markdown file, a card. One that exists keeps its text and its other results."""
    result, name = _result(run), _model_name(run)
    if to.suffix.lower() != ".md":
        return _as_yaml({_KEY: [{"name": name, "results": [result]}]}).encode()
    try:
        card = to.read_bytes().decode("utf-8-sig") if to.is_file() else ""
        found = _METADATA.match(card)
        metadata = (yaml.safe_load(found[1]) if found else None) or {}
        metadata[_KEY] = metadata.get(_KEY) or [{"name": name}]
        model = metadata[_KEY][0]
        others = [each for each in model.get("results") or () if _subject(each) != _subject(result)]
    except (OSError, ValueError, yaml.YAMLError, TypeError, AttributeError, KeyError) as error:
        raise InputError(
            f"{to} cannot be read as a model card ({' '.join(str(error).split())}). "
            "Correct it, or write the results to a .yaml file."
        ) from error
    model["results"] = [*others, result]
    block = f"---\n{_as_yaml(metadata)}---\n".replace("\n", "\r\n" if "\r\n" in card else "\n")
    return (block + card[found.end() if found else 0 :]).encode()


def is_model_card(path: Path) -> bool:
    """It lies among the weights that a run was made from, but is no part of them."""
    configs = ("config.json", "adapter_config.json")
    return path.name == "README.md" and any(path.with_name(name).is_file() for name in configs)


def _subject(result: dict[str, Any]) -> list[object]:
    return [result["task"]["type"], *map(result["dataset"].get, ("name", "type", "config", "split"))]


def _as_yaml(metadata: dict[str, Any]) -> str:
    return str(yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True, width=1000))


def _model_name(run: ScoredRun) -> str:
    """Without the folders of this machine."""
    return re.split(r"[/\\]", redact_label(run.system).removeprefix("hf:").rstrip("/\\"))[-1]


def _result(run: ScoredRun) -> dict[str, Any]:
    scores = [s for s in run.scores if s.variant == ORIGINAL and not s.group and s.value is not None]
    if not scores:
        raise InputError(f"{run.folder} has no score to put on a model card.")
    task = "audio-to-audio" if run.manifest.codec else _TASKS.get(run.benchmark.kind or "")
    return {
        "task": {"type": task or "audio-text-to-text"},
        "dataset": _dataset(run),
        "metrics": [_metric(score) for score in scores],
    }


def _dataset(run: ScoredRun) -> dict[str, Any]:
    """The hub gathers results by a data set's id, so only a run of the whole set gets that id."""
    manifest, entry = run.manifest, Entry(run.system, run, score_sets={}, where={})
    partial = ", ".join(filter(None, (entry.shortfall, entry.short_copy)))
    caveats = "; ".join(filter(None, (partial and f"partial: {partial}", ", ".join(entry.departures))))
    data = manifest.settings.data or ""
    place = Location.parse(data) if data.startswith("hub:") else Location()
    own_id = re.sub(r"[^A-Za-z0-9_.-]+", "-", manifest.benchmark).strip("-") or "data"
    described = {
        "name": f"{manifest.benchmark} ({caveats})" if caveats else manifest.benchmark,
        "type": f"{own_id}-partial" if partial else place.repo or own_id,
        "config": place.config,
        "split": place.split,
        "revision": None if manifest.data.revision == "local" else manifest.data.revision,
        "args": {"items": run.counts.items, "items_available": manifest.data.available, "earmark": VERSION},
    }
    return {key: value for key, value in described.items() if value is not None}


def _metric(score: Score) -> dict[str, Any]:
    """Fractions are given in percent, as the hub's speech cards give a WER."""
    is_percent = format_value(score.metric, 0).endswith("%")

    def shown(value: float | None) -> float | None:
        return None if value is None else float(format_value(score.metric, value, unit=False))

    judged = f", judged by {redact_label(score.judge)}" if score.judge else ""
    args = {"n": score.n, "low_95": shown(score.low), "high_95": shown(score.high)}
    return {
        "type": str(score.metric),
        "name": f"{score.metric}{' (%)' if is_percent else ''}, {score.rule} rule{judged}",
        "value": shown(score.value),
        "config": score.rule,
        "args": {key: value for key, value in args.items() if value is not None},
    }
