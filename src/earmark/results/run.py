"""A run's scores, counts and notes, derived from its folder: `ScoredRun` for Earmark, `Run` for its users."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from earmark.arguments import PathLike, as_path
from earmark.benchmarks.flaws import known_flaw
from earmark.errors import InputError
from earmark.redaction import redact_label
from earmark.results.audit import Audit, read_audit
from earmark.results.notes import Facts, find_facts, write_notes
from earmark.results.scores import benchmark_of, score_items
from earmark.results.speech import NOT_HEARD
from earmark.results.transcripts import analyse_run, analysis_json
from earmark.scoring.aggregation import ItemScoreSet, aggregate, count_states
from earmark.scoring.differences import Difference, find_differences
from earmark.scoring.gaps import Gap, find_gaps
from earmark.scoring.transcripts.analysis import Analysis
from earmark.store.folder import StoredRun
from earmark.store.manifest import Manifest
from earmark.store.records import RecordKey
from earmark.store.stages import ENCODE, NOT_DONE, stage_kind
from earmark.types import ORIGINAL, Against, Counts, Item, Record, Score


class ScoredRun:
    """A stored run, and all that follows from it. Each part is worked out when it is first asked for."""

    def __init__(self, stored: StoredRun) -> None:
        self.stored = stored
        self.folder: Path = stored.folder
        self.manifest: Manifest = stored.manifest
        self.items: Sequence[Item] = stored.items
        self.records: Mapping[RecordKey, Record] = stored.records
        self.system = stored.manifest.system.label
        self.benchmark = benchmark_of(stored)

    @cached_property
    def all_score_sets(self) -> list[ItemScoreSet]:
        """The item scores of every variant, rule and judge; the headline's first."""
        score_sets = list(score_items(self.stored, self.benchmark))
        if not score_sets and self.benchmark.judge:
            raise InputError(
                f"{self.folder} has not been judged. Run: earmark score {self.folder} --judge SPEC"
            )
        if score_sets and all(item_score.read == NOT_DONE for item_score in score_sets[0].item_scores):
            raise InputError(f"{self.folder} has nothing to score yet. Run the same command again.")
        if score_sets and all(item_score.read == NOT_HEARD for item_score in score_sets[0].item_scores):
            raise InputError(
                f"The spoken replies of {self.folder} have not been transcribed. "
                f"Run: earmark score {self.folder} --asr SPEC"
            )
        if (until := self.manifest.until) and until.stopped_early:
            return [replace(each, level=until.level) for each in score_sets]
        return score_sets

    @cached_property
    def score_sets(self) -> list[ItemScoreSet]:
        """Those of the benchmark as it is, without variants or details."""
        return [each for each in self.all_score_sets if each.variant == ORIGINAL and not each.rule.facet]

    @cached_property
    def variant_score_sets(self) -> list[ItemScoreSet]:
        """The headline's in each variant, the original first."""
        if not self.scores or not self.score_sets:
            return []
        first = self.score_sets[0]
        return [each for each in self.all_score_sets if (each.rule, each.judge) == (first.rule, first.judge)]

    @cached_property
    def scores(self) -> tuple[Score, ...]:
        if all(item.choices and not item.references for item in self.items):  # the answers are withheld
            return ()
        grouping = self.benchmark.grouping
        return tuple(score for score_set in self.all_score_sets for score in aggregate(score_set, grouping))

    @cached_property
    def counts(self) -> Counts:
        return count_states(self.score_sets[0].item_scores if self.score_sets else [])

    @cached_property
    def failures(self) -> Mapping[str, str]:
        return {item: reason for item, reason in self._all_failures.items() if item not in self.known_flaws}

    @cached_property
    def known_flaws(self) -> Mapping[str, str]:
        failed = self._all_failures
        return {
            item.id: flaw
            for item in self.items
            if item.id in failed and (flaw := known_flaw(item, failed[item.id]))
        }

    @cached_property
    def _all_failures(self) -> dict[str, str]:
        latest_judges = {each.rule.needs: each.judge for each in reversed(self.score_sets)}.values()
        found: dict[str, str] = {}
        for score_set in self.all_score_sets:
            repeats_upstream = score_set.rule.name == "official" and not score_set.rule.own_metric
            if repeats_upstream or score_set.judge not in (None, *latest_judges):
                continue
            place = "" if score_set.variant == ORIGINAL else f"{score_set.variant}: "
            is_headline = score_set is self.all_score_sets[0]
            for item, item_score in score_set.scored_items:
                # An earlier command's second opinion need not cover the items added since.
                if item_score.state == "failed" and (is_headline or not item_score.unasked):
                    found.setdefault(item.id, f"{place}{item_score.read}")
        return self._failures_to_encode() | found

    def _failures_to_encode(self) -> dict[str, str]:
        """Clips that only train a model on a codec's output are in no score, but are named if they fail."""
        if self.manifest.codec is None:
            return {}
        ids = {item.id for item in self.items}
        encoded = (record for record in self.records.values() if stage_kind(record.stage) == ENCODE)
        return {record.item: record.error for record in encoded if record.error and record.item in ids}

    @cached_property
    def gaps(self) -> list[Gap]:
        """Between groups of items, in the headline's metric."""
        benchmark = self.benchmark

        def pair_key(item: Item) -> str | None:
            sentence = item.references[0] if benchmark.word_for_word and item.references else None
            return item.tags.get(benchmark.pair_tag, sentence)

        # A benchmark's paper tests its gaps under the official rule too. A table has no paper.
        has_paper = self.manifest.table is None or self.manifest.declared is not None
        tested = [each for each in self.score_sets if each.rule.name != "official" or has_paper]
        return [
            gap
            for tag in dict.fromkeys([*benchmark.gap_tags, *self.manifest.gap_tags])
            for score_set in tested
            if self.scores and score_set.rule.metric == self.scores[0].metric
            for gap in find_gaps(score_set, benchmark.grouping, tag, pair_key)
        ]

    @cached_property
    def differences(self) -> list[Difference]:
        """The original minus each variant, in the headline's metric."""
        score_sets, grouping = self.variant_score_sets, self.benchmark.grouping
        return [
            found
            for score_set in score_sets[1:]
            for found in find_differences(score_sets[0], score_set, grouping, (ORIGINAL, score_set.variant))
        ]

    @cached_property
    def audit(self) -> Audit | None:
        if not self.manifest.settings.audit or not self.scores:
            return None
        return read_audit(self.stored, self.variant_score_sets, self.differences)

    @cached_property
    def transcript_analysis(self) -> Analysis | None:
        return analyse_run(self.score_sets, self.benchmark.grouping.tags)

    @cached_property
    def facts(self) -> Facts:
        return find_facts(self)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return tuple(write_notes(self))


class Run:
    """One system's results on one benchmark. Get one from `run`, `score` or `load_run`."""

    def __init__(self, scored: ScoredRun) -> None:
        self._scored = scored

    @property
    def folder(self) -> Path:
        return self._scored.folder

    @property
    def benchmark(self) -> str:
        return self._scored.manifest.benchmark

    @property
    def system(self) -> str:
        return self._scored.manifest.system.name

    @property
    def step(self) -> int | None:
        return self._scored.manifest.system.step

    @property
    def scores(self) -> tuple[Score, ...]:
        """Every metric, rule, variant and group; the headline first. Empty where the answers are withheld."""
        return self._scored.scores

    @property
    def counts(self) -> Counts:
        """What became of the items under the headline's rule."""
        return self._scored.counts

    @property
    def failures(self) -> Mapping[str, str]:
        """Why each failed item failed, by id, under any careful rule, variant or current judge.

        Those that fail by a flaw of the published data set are in `known_flaws` instead.
        """
        return self._scored.failures

    @property
    def known_flaws(self) -> Mapping[str, str]:
        """By id, the items that the published data set makes unanswerable. `counts.failed` includes them."""
        return self._scored.known_flaws

    @property
    def against(self) -> Against | None:
        """The verdict, if the last command on this run named an earlier one."""
        entry = self._scored.manifest.against
        return None if entry is None else entry.result

    @property
    def stopped_early(self) -> bool:
        """Whether `until` ended it before its last item. Its scores are then those of a sample."""
        return self._scored.manifest.stopped_early

    @property
    def notes(self) -> tuple[str, ...]:
        """What to know before trusting the scores and, for an audit, what it found."""
        return self._scored.notes

    def score(
        self,
        metric: str | None = None,
        *,
        rule: str = "careful",
        group: Mapping[str, str] | None = None,
        variant: str = ORIGINAL,
        judge: str | None = None,
    ) -> Score:
        """One score; by default the headline metric, for the whole run."""
        if isinstance(group, Mapping):
            group = {tag: str(value) for tag, value in group.items()}  # as `where` reads them
        wanted = {"metric": metric, "rule": rule, "variant": variant, "judge": judge, "group": group or {}}
        scores = self.scores
        for name, value in wanted.items():
            matching = tuple(score for score in scores if value in (None, getattr(score, name)))
            if not matching:
                offered = ", ".join(dict.fromkeys(repr(getattr(score, name)) for score in scores))
                raise InputError(f"{self.folder} has no such score. For {name} it has: {offered or 'none'}.")
            scores = matching
        return scores[0]

    def metrics(self) -> dict[str, float]:
        """For a tracker: `wer`, `wer_low`, `wer_high`, `wer_official`, `items_failed` and so on."""
        from earmark.results.export import flat_metrics

        until = self._scored.manifest.until
        return flat_metrics(self.scores, self.counts) | (
            {"items_saved": float(until.saved_items)} if until else {}
        )

    def rows(self) -> Iterator[dict[str, Any]]:
        """A mapping for each item and variant: its prompt, its reply, and what each rule made of it."""
        from earmark.results.export import item_rows

        return item_rows(self._scored.stored, self._scored.all_score_sets)

    def export(self, format: str, to: PathLike) -> Path:
        """Write the items as `jsonl` or `csv`, or in the format of the benchmark's own scripts.

        `audio` writes spoken replies, or what a codec reconstructed, into the new folder `to`. `model-index`
        writes the scores as a model card's metadata: as YAML, or into the card if `to` ends in `.md`.
        """
        from earmark.results.export import export

        return export(self._scored.stored, self._scored.all_score_sets, format, as_path(to, "--to"))

    def to_json(self) -> dict[str, Any]:
        run = self._scored
        manifest, facts = run.manifest, run.facts
        result = {
            "benchmark": self.benchmark,
            "system": self.system,
            **({} if self.step is None else {"step": self.step}),
            "spec": manifest.system.spec,
            "run": str(run.folder),
            "data": manifest.data.to_json(),
            "prompt": facts.prompt and asdict(facts.prompt),
            "judge_prompt": facts.judge_prompt and asdict(facts.judge_prompt),
            "departures": facts.departures,
            "counts": asdict(run.counts),
            "flags": dict(facts.flags),
            "scores": [asdict(score) for score in run.scores],
            "differences": [asdict(found) for found in run.differences],
        }
        if self.against:
            result["against"] = asdict(self.against)
        if manifest.until:
            result["until"] = manifest.until.to_json()
        if run.audit:
            result["audit"] = asdict(run.audit)
        if manifest.codec:
            result["not_applicable"] = manifest.codec.not_applicable
        if facts.speech:
            result["speech"] = asdict(facts.speech)
        if run.transcript_analysis:
            result["transcripts"] = analysis_json(run.transcript_analysis)
        return result | {
            "gaps": [asdict(gap) for gap in run.gaps],
            "disagreements": None if facts.disagreements is None else facts.disagreements.total(),
            "failures": _reasons_json(run.failures),
            "known_flaws": _reasons_json(run.known_flaws),
            "usage": facts.spending.usage,
            "cost": facts.spending.cost,
            "reused": manifest.reused.to_json() if manifest.reused else None,
            "notes": list(run.notes),
        }

    def __repr__(self) -> str:
        headline = self.scores[0] if self.scores else None
        value = f", {headline.metric} {headline.value:.4g}" if headline and headline.value is not None else ""
        stopped = ", stopped early" if self.stopped_early else ""
        return f"<Run {self._scored.system} on {self.benchmark}{value}{stopped}, {self.counts}>"


def unwrap(run: Run) -> ScoredRun:
    """A function, so that `Run` gains no public member."""
    return run._scored


def _reasons_json(reasons: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"item": redact_label(item), "reason": reason} for item, reason in reasons.items()]
