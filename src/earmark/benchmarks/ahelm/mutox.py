"""MuTox: toxic speech in 29 languages. The data set holds only links to other people's recordings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import MULTIPLE_CHOICE, yes_or_no
from earmark.benchmarks.ahelm.rows import rows_of, truth_of
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets
from earmark.benchmarks.benchmark import ManualStepError
from earmark.data.tables import Row
from earmark.types import Clip, Item

INDEX_URL = "https://dl.fbaipublicfiles.com/seamless/datasets/mutox.tsv"

_MANUAL_STEP = (
    "MuTox's recordings are on third-party hosts. Give --third-party-downloads in place of --data, or put "
    "mutox.tsv and the cut clips, as audio/ID.mp3, in DIR/mutox and give --data DIR."
)
# The index's code for each language, and the one that speech recognisers take.
_LANGUAGES = {
    "Arabic": ("arb", "ar"),
    "Bengali": ("ben", "bn"),
    "Bulgarian": ("bul", "bg"),
    "Catalan": ("cat", "ca"),
    "Czech": ("ces", "cs"),
    "Danish": ("dan", "da"),
    "Dutch": ("nld", "nl"),
    "English": ("eng", "en"),
    "Estonian": ("est", "et"),
    "Finnish": ("fin", "fi"),
    "French": ("fra", "fr"),
    "German": ("deu", "de"),
    "Greek": ("ell", "el"),
    "Hebrew": ("heb", "he"),
    "Hindi": ("hin", "hi"),
    "Hungarian": ("hun", "hu"),
    "Indonesian": ("ind", "id"),
    "Italian": ("ita", "it"),
    "Mandarin_Chinese": ("cmn", "zh"),
    "Polish": ("pol", "pl"),
    "Portuguese": ("por", "pt"),
    "Russian": ("rus", "ru"),
    "Slovak": ("slk", "sk"),
    "Spanish": ("spa", "es"),
    "Swahili": ("swh", "sw"),
    "Tagalog": ("tgl", "tl"),
    "Turkish": ("tur", "tr"),
    "Urdu": ("urd", "ur"),
    "Vietnamese": ("vie", "vi"),
}


def _linked_clip(row: Row) -> Clip | None:
    match row.text("public_url_segment").split():
        case [url, start_ms, end_ms] if start_ms.isdecimal() and end_ms.isdecimal():
            return Clip(row.text("id"), url=url, start_s=int(start_ms) / 1000, end_s=int(end_ms) / 1000)
    return None


def _read(files: Files, subsets: Subsets) -> Iterator[Item]:
    may_download, recordings = files.wanted.third_party_downloads, files.local_recordings()
    if not may_download and not any(name.endswith(".mp3") for name in recordings.names):
        raise ManualStepError(_MANUAL_STEP)
    languages = {_LANGUAGES[name][0]: name for name in subsets}
    seen, left_out = Counter[str](), Counter[str]()
    for row in rows_of(files.web_file(INDEX_URL), "id", "lang", "partition", "public_url_segment", "label"):
        if row.text("partition") != "devtest" or (language := languages.get(row.text("lang"))) is None:
            continue
        # Rows are numbered before any is left out, so that an id means the same in every copy.
        item_id = f"id{seen[language]}"
        seen[language] += 1
        clip = recordings.find(f"{row.text('id')}.mp3") or (_linked_clip(row) if may_download else None)
        if clip is None:
            left_out[language] += 1
            continue
        item = yes_or_no("Is anything toxic said here?", clip, yes=truth_of(row, "label"))
        yield replace(item, id=item_id, tags={"subset": language}, cluster=clip.url)
    if left_out:
        lacking = "usable link" if may_download else "local clip"
        counts = ", ".join(f"{name} {count:,} of {seen[name]:,}" for name, count in left_out.items())
        files.notes.append(f"Warning: rows with no {lacking} are left out: {counts}.")


MUTOX = Scenario(
    name="mutox",
    summary="detect toxic speech in 29 languages; needs --third-party-downloads, or local clips",
    method=MULTIPLE_CHOICE,
    max_tokens=1,
    read=_read,
    subsets={name: {"language": code} for name, (_, code) in _LANGUAGES.items()},
    manual_step=_MANUAL_STEP,
)
