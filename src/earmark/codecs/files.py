"""Reconstructions made elsewhere, found in a folder by the name of the original clip."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from earmark.codecs.base import BaseCodec
from earmark.data.clips import read_clip
from earmark.digest import digest
from earmark.errors import InputError, ItemError
from earmark.media.audio import decode_audio
from earmark.media.source import AUDIO_EXTENSIONS
from earmark.provenance import Files, digest_contents
from earmark.spec import Spec
from earmark.types import Audio, Clip, Codec, CodecTraits, Item, Reconstruction

_SPAN = "#t="
_CHANNEL = "#channel="
# A codec may drop a frame that the recording does not fill.
_LAST_FRAME_S = 0.1


def name_to_look_up(clip: Clip) -> str:
    """A reconstruction is of the whole recording, so the name says which part of it is wanted."""
    span = ",".join("" if time_s is None else str(time_s) for time_s in (clip.start_s, clip.end_s))
    channel = "" if clip.channel is None else f"{_CHANNEL}{clip.channel}"
    return (clip.member or clip.path) + (_SPAN + span if span != "," else "") + channel


def build(spec: Spec) -> Codec:
    folder = Path(spec.target).expanduser().resolve()
    if not spec.target or not folder.is_dir():
        raise InputError(f"{spec}: there is no such folder. Write files:FOLDER.")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in AUDIO_EXTENSIONS)
    files = sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())
    if not files:
        raise InputError(f"{spec}: {folder} holds no audio files. Give the folder of the reconstructions.")
    return FolderCodec(folder, files)


class FolderCodec(BaseCodec):
    traits = CodecTraits(None, looks_up=True)
    """It ignores the audio that it is given, so it cannot code changed or new audio."""

    def __init__(self, folder: Path, files: list[str]) -> None:
        self.folder = folder
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._claims: dict[str, set[str]] = defaultdict(set)
        stamps = []
        for file in files:
            self._by_stem[_parts(file)[-1]].append(file)
            status = (folder / file).stat()
            stamps.append((file, status.st_size, status.st_mtime_ns))
        self.identity = {"scheme": "files", "files": digest(stamps)}
        self.files = Files([folder], digest_contents([folder]))

    def expect(self, clips: Iterable[Clip]) -> None:
        """Learn the run's originals, so that one file cannot pass for the reconstruction of two."""
        self._claims = defaultdict(set)
        for clip in clips:
            with suppress(ItemError):
                self._claims[self._find(clip.member or clip.path)].add(clip.member or clip.path)

    def names_for(self, items: Sequence[Item]) -> dict[str, str]:
        """What to look up, by id. A folder that knows none of the recordings may hold a file for each id.

        Such a file is the item's own span and channel, as toolkits and `export` write it. The two ways are
        never mixed, or the id 2 could take the reconstruction of another item's `2.wav`.
        """

        def has_namesake(names: Iterable[str]) -> bool:
            return any(_parts(name)[-1] in self._by_stem for name in names)

        clips = {item.id: item.clips[0] for item in items}
        if has_namesake(clips) and not has_namesake(clip.member or clip.path for clip in clips.values()):
            clips = {item_id: Clip(item_id) for item_id in clips}
        self.expect(clips.values())
        return {item_id: name_to_look_up(clip) for item_id, clip in clips.items()}

    def reconstruct(self, audio: Audio, name: str = "") -> Reconstruction:
        name, _, channel = name.partition(_CHANNEL)
        file, _, span = name.partition(_SPAN)
        found = self._find(file)
        if rival := next((other for other in self._claims[found] if other != file), None):
            raise ItemError(
                f'{found} in {self.folder} also matches "{rival}"; keep the originals\' subfolders'
            )
        path, times = self.folder / found, [float(time) if time else None for time in span.split(",") if span]
        try:
            source = read_clip(Clip(str(path), channel=int(channel))) if channel else path
            made = decode_audio(source, None, *times)
        except ItemError as error:
            raise ItemError(f"{path}: {error}") from error
        # A file that was cut already would lose its first `start_s` again.
        start_s, lost_s = times[0] if times else None, audio.duration_s - made.duration_s
        if start_s and lost_s > max(start_s / 2, _LAST_FRAME_S):
            raise ItemError(
                f"{path} ends {lost_s:.2g} s before the clip does, as if it holds only the span; "
                "give a reconstruction of the whole recording"
            )
        return Reconstruction(made)

    def _find(self, name: str) -> str:
        wanted = _parts(name)
        namesakes = self._by_stem.get(wanted[-1], [])
        shared = {file: _shared_ending(wanted, _parts(file)) for file in namesakes}
        longest = max(shared.values(), default=0)
        if not longest:
            near = f" ({namesakes[0]} is in a folder of another name)" if namesakes else ""
            raise ItemError(f'{self.folder} has no reconstruction of "{name}"{near}; add one of that name')
        first, *others = (file for file in namesakes if shared[file] == longest)
        if others:
            raise ItemError(f'both {first} and {others[0]} in {self.folder} match "{name}"; keep one')
        return first


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name.replace("\\", "/"))
    return (*path.parent.parts, path.stem if path.suffix.lower() in AUDIO_EXTENSIONS else path.name)


def _shared_ending(wanted: tuple[str, ...], found: tuple[str, ...]) -> int:
    """0 unless one path ends with all of the other: `b/1` must not stand in for a missing `a/1`."""
    length = min(len(wanted), len(found))
    return length if wanted[-length:] == found[-length:] else 0
