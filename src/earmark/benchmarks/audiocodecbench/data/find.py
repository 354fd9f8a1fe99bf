"""What a `--data` argument means."""

import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from earmark.benchmarks.audiocodecbench.data.corpus import Corpus
from earmark.benchmarks.audiocodecbench.data.files import is_audio
from earmark.benchmarks.audiocodecbench.data.own_folder import folder_corpus
from earmark.benchmarks.audiocodecbench.data.own_rows import table_corpus
from earmark.benchmarks.audiocodecbench.data.protocol import NAMED, PROTOCOL
from earmark.data.tables.arrow import is_saved_dataset
from earmark.errors import InputError

CORPUS_NAMES = (PROTOCOL, *NAMED)


def find_corpora(source: str | Path, columns: Mapping[str, str]) -> list[Corpus]:
    """The corpora for a name, `NAME=PATH` or a path. Nothing is downloaded; `columns` is for an own table."""
    name, is_copy, copy = source.partition("=") if isinstance(source, str) else ("", "", "")
    if name in CORPUS_NAMES:
        local = _existing(copy) if is_copy else None
        if is_copy and local is None:
            raise InputError(f'--data {source}: there is no folder "{copy}".')
        members = NAMED.values() if name == PROTOCOL else [NAMED[name]]
        return [corpus for named in members for corpus in named.at(local)]
    path = _existing(source)
    if path is None:
        raise InputError(_unknown(str(source)))
    if is_saved_dataset(path) or (path.is_file() and not is_audio(path)):
        return [_as_own(table_corpus(path, columns))]
    recognised = [corpus for named in NAMED.values() if named.is_in(path) for corpus in named.at(path)]
    return recognised or [_as_own(folder_corpus(path))]


def _as_own(corpus: Corpus) -> Corpus:
    """The user's own audio must not pass for the benchmark's because of what it is called."""
    taken = {re.sub(r"[\W_]", "", known.name) for named in NAMED.values() for known in named.corpora}
    return (
        replace(corpus, name=f"own-{corpus.name}")
        if re.sub(r"[\W_]", "", corpus.name.lower()) in taken
        else corpus
    )


def _existing(typed: str | Path) -> Path | None:
    path = Path(typed).expanduser()
    if not typed or not path.exists():
        return None
    # A table that is a link keeps its own folder, where the paths in it start.
    return path.resolve() if path.is_dir() else path.absolute()


def _unknown(typed: str) -> str:
    name = typed.partition("=")[0].lower()
    close = get_close_matches(name, CORPUS_NAMES, n=1, cutoff=0.75)
    close = [f"{PROTOCOL}/{name}"] if f"{PROTOCOL}/{name}" in NAMED and not close else close
    advice = f"Did you mean {close[0]}?" if close else f"The names are: {', '.join(CORPUS_NAMES)}."
    return f'--data: "{typed}" is neither a file, a folder nor the name of a corpus. {advice}'
