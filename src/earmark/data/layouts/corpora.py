"""Well-known corpora as they unpack: Common Voice, ESC-50, LibriSpeech and LJSpeech."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from earmark.data.layouts.paths import first_holding
from earmark.data.tables import Row, Table
from earmark.data.tables.lines import Lines
from earmark.data.tables.read import read_text
from earmark.data.tables.table import within_limits
from earmark.errors import InputError
from earmark.text import first_few

_COMMON_VOICE_LISTS = ("test", "dev", "train", "validated", "invalidated", "other")
_COMMON_VOICE_COLUMNS = ("client_id", "path", "sentence")
_ESC50_COLUMNS = ("filename", "fold", "target", "category")
_TRANSCRIPTS = "[0-9]*-[0-9]*.trans.txt"


def is_common_voice(table: Table) -> bool:
    return all(map(table.find, _COMMON_VOICE_COLUMNS))


def from_common_voice(table: Table, media_folder: Path | None) -> Table:
    table = table.renamed(dict.fromkeys(_COMMON_VOICE_COLUMNS, ()))
    start = media_folder or table.path.absolute().parent
    folder = first_holding((row.text("path") for row in table.rows), start / "clips", start)
    roles = {} if table.find("speaker", "speaker_id") else {"speaker": "client_id"}
    return replace(table, media_folder=folder, roles=roles)


def common_voice_lists(folder: Path) -> dict[str, Path]:
    """By split, the one to test on first."""
    if not ((folder / "clips").is_dir() or (folder / "validated.tsv").is_file()):
        return {}
    return {name: path for name in _COMMON_VOICE_LISTS if (path := folder / f"{name}.tsv").is_file()}


def is_esc50(table: Table) -> bool:
    return all(map(table.find, _ESC50_COLUMNS))


def from_esc50(table: Table, media_folder: Path | None) -> Table:
    table = table.renamed(dict.fromkeys((*_ESC50_COLUMNS, "src_file"), ()))
    beside = table.path.absolute().parent
    folders = ((media_folder or beside.resolve().parent) / "audio", media_folder or beside)
    roles = {"audio": "filename", "label": "category", "cluster": "src_file"}
    return replace(
        table,
        media_folder=first_holding((row.text("filename") for row in table.rows), *folders),
        # A column that the user added under a role's own name wins.
        roles={role: name for role, name in roles.items() if table.find(name) and not table.find(role)},
    )


def esc50_table(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / "meta" / "esc50.csv", folder / "esc50.csv")), None)


def is_librispeech(path: Path) -> bool:
    """A subset, a speaker, a chapter, or a chapter's transcripts."""
    return any(_transcripts(path))


def _transcripts(path: Path) -> Iterator[Path]:
    if path.match(_TRANSCRIPTS):
        yield path
    for depth in range(3):
        yield from path.glob("[0-9]*/" * depth + _TRANSCRIPTS)


def read_librispeech(path: Path, media_folder: Path | None) -> Table:
    start = path if path.is_dir() else path.parent

    def rows() -> Iterator[Row]:
        for file in sorted(_transcripts(path)):
            for row in Lines.from_text(file, read_text(file)).as_table("kaldi", "text").rows:
                name = row.text("id")
                audio = (file.parent.relative_to(start) / f"{name}.flac").as_posix()
                yield Row(row.place, {**row.cells, "audio": audio, "speaker": name.partition("-")[0]})

    columns = ("id", "audio", "text", "speaker")
    return Table(path, columns, within_limits(path.name, rows()), media_folder or start)


def is_ljspeech(path: Path) -> bool:
    """A metadata.csv with no header, whose first id names a file in wavs/. Many corpora copy this layout."""
    if path.name != "metadata.csv" or not path.is_file() or not (path.parent / "wavs").is_dir():
        return False
    name, separator, _ = read_text(path).lstrip().partition("\n")[0].partition("|")
    return bool(separator) and f"{name}.wav" in (file.name for file in (path.parent / "wavs").iterdir())


def read_ljspeech(path: Path, media_folder: Path | None) -> Table:
    """The last of its texts has numbers and abbreviations spelled out, as they are spoken."""
    rows = []
    for number, line in enumerate(Lines.from_text(path, read_text(path)).lines, start=1):
        if not line.strip():
            continue
        place, (name, *texts) = f"{path.name}, line {number}", line.strip().split("|")
        if len(texts) not in (1, 2):
            raise InputError(f"{place}: LJSpeech's lines are ID|TEXT or ID|TEXT|SPOKEN TEXT. Correct it.")
        rows.append(Row(place, {"id": name, "audio": f"{name}.wav", "text": texts[-1] or texts[0]}))
    start = media_folder or path.parent
    folder = first_holding((row.text("audio") for row in rows), start / "wavs", start)
    return Table(path, ("id", "audio", "text"), within_limits(path.name, rows), folder)


def choose_list(folder: Path, lists: dict[str, Path], split: str | None) -> Path:
    """One of Common Voice's lists: by default the test set, or the only one."""
    wanted = {None: "test", "validation": "dev"}.get(split, split)
    if wanted in lists:
        return lists[wanted]
    if split is None and len(lists) == 1:
        return next(iter(lists.values()))
    raise InputError(f"{folder} has no {wanted}.tsv. Add ,split=NAME with one of: {first_few(list(lists))}.")
