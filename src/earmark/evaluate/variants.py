"""Variants: the same items asked in another way, by an audit's controls, `--through` or `--degrade`."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from earmark.arguments import as_names, as_texts
from earmark.benchmarks.prompts import join_text, rotations
from earmark.codecs.files import FolderCodec
from earmark.codecs.registry import open_codecs
from earmark.digest import digest
from earmark.errors import InputError
from earmark.evaluate.filters import CodecFilter, Effect, EffectFilter, Filter, filter_clips
from earmark.evaluate.options import RunOptions
from earmark.evaluate.questions import Questions
from earmark.media import degrade
from earmark.models.system import System, open_recogniser
from earmark.runner.job import Job, Parts
from earmark.runner.runner import Runner
from earmark.spec import expand_list
from earmark.store.records import RecordKey
from earmark.store.stages import CONTROLS, OWN_TEXT, ROTATED, WORDS_ONLY, rotation_variant, transcript_stages
from earmark.types import ORIGINAL, Clip, Media, Record, Role, picture_of, with_media

# The effect, the meaning of its number, and that number's range.
_DEGRADATIONS: dict[str, tuple[Effect, str | None, float, float]] = {
    "noise": (degrade.add_noise, "SNR_DB", -40, 100),
    "telephone": (degrade.telephone, None, 0, 0),
    "reverb": (degrade.reverberate, "RT60_S", 0.01, 10),
    "speed": (degrade.change_speed, "FACTOR", 0.25, 4),
}


@dataclass(frozen=True, slots=True)
class Variant:
    name: str
    identity: str
    jobs: Sequence[Job]
    filter: Filter | None = None
    """What each clip's sound goes through first."""
    transcriber: System | None = None
    """What replaces each clip's sound by its words."""
    swap_seed: int | None = None
    """If given, each item hears another item's sound, chosen with this seed."""

    def make_jobs(self, runner: Runner) -> Sequence[Job]:
        """The jobs with their clips changed. Call after the original, which shows what clips have sound."""
        jobs, donors = runner.due(self.jobs), None
        if self.swap_seed is not None:
            unheard = {job.item_id for job in jobs if not _was_heard(job, runner.records)}
            donors = _donors(jobs, self.swap_seed, unheard)
            jobs = runner.record_settled([_require_donor(job, donors) for job in jobs])
        elif self.filter or self.transcriber or self.name == "no-video":
            jobs = [_without_missing_sound(job, runner.records) for job in jobs]
        return jobs if self.filter is None else filter_clips(runner, self.filter, jobs, donors)


def plan_variants(original: Questions, options: RunOptions) -> list[Variant]:
    if (options.through or options.degrade) and not _heard(original):
        raise InputError("--through and --degrade change the sound, and this run sends none.")
    variants = [*_controls(original, options), *_through(original, options), *_degraded(original, options)]
    names = [variant.name for variant in variants]
    if repeated := [name for name in names if names.count(name) > 1 or name in (ORIGINAL, OWN_TEXT)]:
        raise InputError(f"Two variants are named {repeated[0]}. Drop one, or give a codec name=NAME.")
    if any(variant.name == ROTATED and variant.filter for variant in variants):
        raise InputError(f"--through: {ROTATED} is the name of a control. Give the codec another.")
    return variants


def _controls(original: Questions, options: RunOptions) -> Iterator[Variant]:
    if options.controls is None:
        return
    chosen = as_names(options.controls)
    if unknown := [name for name in chosen if name not in CONTROLS]:
        raise InputError(
            f'--controls: there is no control "{unknown[0]}". Choose from: {", ".join(CONTROLS)}.'
        )
    for name in dict.fromkeys(chosen or CONTROLS):
        obstacle = _obstacle(name, original, options)
        if obstacle is None:
            yield _control(name, original, options)
        elif chosen or (name == WORDS_ONLY and options.asr is not None):
            raise InputError(f"The control {name} {obstacle}.")


def _obstacle(name: str, original: Questions, options: RunOptions) -> str | None:
    heard = _heard(original)
    if name == ROTATED:
        return None if all(item.choices for item in original.items) else "needs items with choices"
    if name in ("no-video", "no-audio"):
        return None if heard and all(clip.kind == "video" for clip in heard) else "needs video with sound"
    if not heard:
        return "changes the sound, and this run sends none"
    if name == "swapped" and len({tuple(map(_place, job.item_clips)) for job in original.jobs}) < 2:
        return "needs at least two recordings"
    if name == WORDS_ONLY and options.asr is None:
        return "needs a recogniser: add --asr SPEC, such as --asr hf:openai/whisper-base"
    if name == WORDS_ONLY and not original.system.accepts.text:
        return f"sends only words, which {original.system.label} cannot read"
    return None


def _control(name: str, original: Questions, options: RunOptions) -> Variant:
    if name == "silence":
        return _filtered(original, EffectFilter(name, name, degrade.silence))
    if name == "swapped":
        return replace(_filtered(original, EffectFilter(name, name, None)), swap_seed=options.seed)
    if name == WORDS_ONLY:
        asr = open_recogniser(options.asr)
        return Variant(
            name, digest(asr.fingerprint, asr.overrides), _renamed(original, name), transcriber=asr
        )
    if name == ROTATED:
        return Variant(name, name, list(_rotated_jobs(original, options.media)))
    media: Media = "audio" if name == "no-video" else "video"
    jobs = [job.changing(lambda parts, _: with_media(parts, media)) for job in _renamed(original, name)]
    return Variant(name, name, jobs)


def _rotated_jobs(original: Questions, media: Media) -> Iterator[Job]:
    for item, job in zip(original.items, original.jobs, strict=True):
        for shift, turned in enumerate(rotations(item), 1):
            parts = with_media(original.render(turned), media)
            request = replace(job.request, choices=turned.choices)
            yield replace(job, parts=parts, request=request, variant=rotation_variant(shift))


def _through(original: Questions, options: RunOptions) -> Iterator[Variant]:
    given = options.through if isinstance(options.through, list | tuple) else [options.through]
    for opened in open_codecs(given):
        if not opened.codec.traits.reconstructs:
            raise InputError(f"--through: {opened.label} has no decoder, so it gives no audio back.")
        if isinstance(opened.codec, FolderCodec):
            opened.codec.expect(_heard(original))
        yield _filtered(original, CodecFilter(opened))


def _degraded(original: Questions, options: RunOptions) -> Iterator[Variant]:
    entries = [entry for text in as_texts(options.degrade) for entry in expand_list(text.replace("=", ":"))]
    for entry in entries:
        kind, _, written = entry.partition(":")
        if kind not in _DEGRADATIONS or bool(written) != bool(_DEGRADATIONS[kind][1]):
            forms = (f"{name}:{unit}" if unit else name for name, (_, unit, *_) in _DEGRADATIONS.items())
            raise InputError(f'--degrade takes {", ".join(forms)}, not "{entry}".')
        effect, unit, least, most = _DEGRADATIONS[kind]
        number = re.fullmatch(r"([-+]?\d*\.?\d+) ?(?:db|s|x)?", written or "0", re.IGNORECASE)
        if number is None or not least <= (amount := float(number[1])) <= most:
            raise InputError(
                f'--degrade {kind}: {unit} must be a number from {least} to {most}, not "{written}".'
            )
        if kind == "speed" and any(clip.kind == "video" for clip in _heard(original)):
            raise InputError("--degrade speed would put a video's sound out of step. Add --media audio.")
        name = f"{kind}:{amount:g}" if unit else kind
        yield _filtered(original, EffectFilter(name, kind, effect, amount, options.seed))


def _filtered(original: Questions, filter: Filter) -> Variant:
    return Variant(filter.name, filter.system.fingerprint, _renamed(original, filter.name), filter)


def _renamed(original: Questions, variant: str) -> list[Job]:
    return [replace(job, variant=variant) for job in original.jobs]


def _heard(original: Questions) -> list[Clip]:
    return [clip for job in original.jobs for clip in job.audible_clips]


def _donors(jobs: Sequence[Job], seed: int, unheard: Container[str]) -> dict[str, list[Clip]]:
    """By item id, the clips whose sound replaces the item's own.

    Recordings stand in a seeded ring, and each item hears the next one that has sound: never its own. If all
    that have sound are cut from one recording, its spans stand in the ring instead.
    """
    heard = sorted(
        (job for job in jobs if job.audible_clips), key=lambda job: digest("swap", seed, job.item_id)
    )
    several = len({tuple(map(_recording, job.item_clips)) for job in heard if job.item_id not in unheard}) > 1
    groups: dict[object, list[Job]] = {}
    for job in heard:
        groups.setdefault(tuple(map(_recording if several else _place, job.item_clips)), []).append(job)
    ring, donors = list(groups.values()), {job.item_id: list[Clip]() for job in jobs}
    usable = [[job for job in group if job.item_id not in unheard] for group in ring]
    places = [place for place, group in enumerate(usable) if group]
    if not places:
        return donors
    for place, sharing in enumerate(ring):
        following = places[bisect_right(places, place) % len(places)]
        if following != place:
            for job, donor in zip(sharing, cycle(usable[following])):
                donors[job.item_id] = donor.audible_clips
    return donors


def _require_donor(job: Job, donors: Mapping[str, Sequence[Clip]]) -> Job | Record:
    if job.audible_clips and not donors[job.item_id]:
        return job.failure("no other clip has sound to swap in")
    return job


def _recording(clip: Clip) -> object:
    return clip.path, clip.member, clip.row, id(clip.data)


def _place(clip: Clip) -> object:
    return _recording(clip), clip.start_s, clip.end_s


def _was_heard(job: Job, records: Mapping[RecordKey, Record]) -> bool:
    """A record holds its media once they have been read, even if the request then failed."""
    keys = [(job.item_id, ORIGINAL, stage) for stage in transcript_stages(len(job.audible_clips))]
    heard = [records[key] for key in keys if key in records] or [records[job.item_id, ORIGINAL, job.stage]]
    own = [record.media[: len(job.item_clips)] for record in heard]
    return all(media and not any(sent.get("no_sound") for sent in media) for media in own)


def _without_missing_sound(job: Job, records: Mapping[RecordKey, Record]) -> Job:
    """A video that has no sound keeps only its pictures, if the variant has pictures."""
    media = records[job.item_id, ORIGINAL, job.stage].media
    mute = [clip for clip, sent in zip(job.item_clips, media, strict=False) if sent.get("no_sound")]
    if not mute:
        return job

    def without_sound(parts: Parts, _: Role) -> Parts:
        kept: list[str | Clip] = []
        for part in parts:
            if isinstance(part, str) or part not in mute:
                kept.append(part)
            elif part.kind == "video":
                kept.append(picture_of(part))
        return join_text(kept)

    return job.changing(without_sound)
