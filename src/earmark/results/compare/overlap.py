"""Which items two runs have in common."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations

from earmark.results.compare.entries import Entry, matches
from earmark.results.run import ScoredRun
from earmark.store.stages import HEAR, SOUND, TRANSCRIPT, WORDS_ONLY, stage_kind
from earmark.types import ANSWER, Item, Record


@dataclass(frozen=True, slots=True)
class Overlap:
    shared: int
    changed: frozenset[str]
    """The ids under which the two runs hold different text, gold or media."""
    only_a: int
    only_b: int


@dataclass(frozen=True, eq=False)
class Contents:
    """What a run's items were made of."""

    entry: Entry

    @cached_property
    def texts(self) -> dict[str, str]:
        return {item.id: item.fingerprint for item in (*self.entry.items, *self.entry.absent)}

    @cached_property
    def media(self) -> dict[str, tuple[object, tuple[object, ...]]]:
        """By item, which part of its clips was read, and the hashes and spans. Imported replies have none."""
        return {item.id: found for item in self.entry.items if (found := self._media_of(item))}

    def _media_of(self, item: Item) -> tuple[object, tuple[object, ...]] | None:
        records = self.entry.records.get(item.id, ())
        read = [record for record in map(_with_inputs, records) if any("hash" in c for c in record.media)]
        if not read:
            return None
        stage = stage_kind(read[0].stage)
        first_read = sorted(
            (r for r in read if stage_kind(r.stage) == stage), key=lambda r: (len(r.stage), r.stage)
        )
        hashes = [clip.get("hash") for record in first_read for clip in record.media]
        if self.entry.manifest.settings.shots:  # the examples' clips come after the item's
            hashes = hashes[: len(item.clips)]
        if self.entry.manifest.codec is not None:  # each axis reads the one clip, some of them twice
            hashes = hashes[:1]
        # A video's sound and picture may be files of their own, so only like is compared with like.
        sound_only = all(clip.kind == "audio" for clip in item.clips)
        part = None if sound_only else (stage, self.entry.manifest.settings.media, len(hashes))
        return part, (*hashes, *((clip.start_s, clip.end_s) for clip in item.clips))


def _with_inputs(record: Record) -> Record:
    """A system's own speech, which is the last clip of a stage that hears it, is no part of the item."""
    return replace(record, media=record.media[:-1]) if stage_kind(record.stage) in (HEAR, SOUND) else record


def heard_under(variant: str, entry: Entry) -> dict[str, set[object]]:
    """By item, the hashes of what the system got in a variant; or the words, where it got only those."""
    heard: dict[str, set[object]] = defaultdict(set)
    for record in entry.run.records.values():
        stage = stage_kind(record.stage)
        if record.variant != variant or record.reply is None or not record.media:
            continue
        if variant == WORDS_ONLY:
            heard[record.item].update([record.reply.text] if stage == TRANSCRIPT else [])
        elif stage in (ANSWER, TRANSCRIPT):
            heard[record.item].update(clip.get("hash") for clip in record.media)
    return heard


def find_absent(run: ScoredRun, rivals: Sequence[ScoredRun]) -> list[Item]:
    """The items that a file of replies lacks, and that a rival holds beside some of the file's, unchanged.

    Scripts drop the rows that they fail on, so only a limit makes such a file a sample.
    """
    manifest, absent = run.manifest, dict[str, Item]()
    if not manifest.system.is_saved_replies or any(manifest.settings.limits):
        return []
    held = {item.id: item.fingerprint for item in run.items}
    for rival in {(each.manifest.data.fingerprint, len(each.items)): each for each in rivals}.values():
        items = [item for item in rival.items if matches(item.tags, manifest.settings.where)]
        shared = [item for item in items if item.id in held]
        if shared and all(item.fingerprint == held[item.id] for item in shared):
            absent |= {item.id: item for item in items if item.id not in held}
    return list(absent.values())


def find_overlaps(entries: Sequence[Entry]) -> dict[tuple[Entry, Entry], Overlap]:
    """Of every pair. Most runs hold the same items, so each kind of contents is compared once."""
    kinds: dict[object, Contents] = {}
    contents = [
        kinds.setdefault((tuple(each.texts.items()), tuple(each.media.items())), each)
        for each in map(Contents, entries)
    ]
    find = cache(find_overlap)
    return {
        (a, b): find(ours, theirs)
        for (a, ours), (b, theirs) in combinations(zip(entries, contents, strict=True), 2)
    }


def find_overlap(a: Contents, b: Contents) -> Overlap:
    ids = a.texts.keys() & b.texts.keys()
    changed = {item for item in ids if a.texts[item] != b.texts[item]}
    for item in a.media.keys() & b.media.keys():
        (our_part, ours), (their_part, theirs) = a.media[item], b.media[item]
        if our_part == their_part and ours != theirs:
            changed.add(item)
    return Overlap(
        len(ids) - len(changed), frozenset(changed), len(a.texts) - len(ids), len(b.texts) - len(ids)
    )
