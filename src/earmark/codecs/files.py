"""Reconstructions made elsewhere, found in a folder by the name of the original clip."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from earmark.codecs.base import BaseCodec
from earmark.digest import digest
from earmark.errors import InputError, ItemError
from earmark.media.audio import decode_audio
from earmark.spec import Spec
from earmark.types import Audio, Codec, CodecTraits, Reconstruction

_AUDIO_EXTENSIONS = {
    *(".wav", ".wave", ".flac", ".aif", ".aiff", ".au", ".caf", ".sph", ".w64"),
    *(".mp3", ".m4a", ".mp4", ".aac", ".ogg", ".oga", ".opus", ".spx", ".webm", ".wma", ".amr"),
}


def build(spec: Spec) -> Codec:
    folder = Path(spec.target).expanduser().resolve()
    if not spec.target or not folder.is_dir():
        raise InputError(f"{spec}: there is no such folder. Write files:FOLDER.")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in _AUDIO_EXTENSIONS)
    files = sorted(path.relative_to(folder).as_posix() for path in found if path.is_file())
    if not files:
        raise InputError(f"{spec}: {folder} holds no audio files. Give the folder of the reconstructions.")
    return FolderCodec(folder, files)


class FolderCodec(BaseCodec):
    traits = CodecTraits(None, looks_up=True)
    """It ignores the audio that it is given, so it cannot code changed or new audio."""

    def __init__(self, folder: Path, files: list[str]) -> None:
        self._folder = folder
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        stamps = []
        for file in files:
            self._by_stem[_parts(file)[-1]].append(file)
            status = (folder / file).stat()
            stamps.append((file, status.st_size, status.st_mtime_ns))
        self.identity = {"scheme": "files", "files": digest(stamps)}

    def reconstruct(self, audio: Audio, name: str = "") -> Reconstruction:
        path = self._folder / self._find(name)
        try:
            return Reconstruction(decode_audio(path))
        except ItemError as error:
            raise ItemError(f"{path}: {error}") from error

    def _find(self, name: str) -> str:
        wanted = _parts(name)
        namesakes = self._by_stem.get(wanted[-1], [])
        shared = {file: _shared_ending(wanted, _parts(file)) for file in namesakes}
        longest = max(shared.values(), default=0)
        if not longest:
            near = f" ({namesakes[0]} is in a folder of another name)" if namesakes else ""
            raise ItemError(f'{self._folder} has no reconstruction of "{name}"{near}; add one of that name')
        first, *others = (file for file in namesakes if shared[file] == longest)
        if others:
            raise ItemError(f'both {first} and {others[0]} in {self._folder} match "{name}"; keep one')
        return first


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name.replace("\\", "/"))
    return (*path.parent.parts, path.stem if path.suffix.lower() in _AUDIO_EXTENSIONS else path.name)


def _shared_ending(wanted: tuple[str, ...], found: tuple[str, ...]) -> int:
    """0 unless one path ends with all of the other: `b/1` must not stand in for a missing `a/1`."""
    length = min(len(wanted), len(found))
    return length if wanted[-length:] == found[-length:] else 0
