"""Prompt templates: plain text with placeholders. Other braces stay as they are."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import ascii_uppercase

from earmark.arguments import PathLike
from earmark.data.encoding import decode_text
from earmark.errors import InputError
from earmark.types import Clip, Item

TRANSCRIBE = "Write down the words spoken in the audio. Reply with the transcript and nothing else."

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LAYOUT = re.compile(r"\{(media|parts|clip[1-9]|break)\}")
ITEM_PLACEHOLDERS = ("media", "parts", "clip1", "clip2", "question", "choices", "choice_texts")

UNTRIMMED = "untrimmed"
"""The key in `Item.source` of the texts that had spaces around them, by the item's trimmed form of each."""

Placeholders = Mapping[str, Callable[[Item], str]]


def lettered(choices: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {choice}" for letter, choice in zip(ascii_uppercase, choices, strict=False))


def untrimmed(item: Item, text: str) -> str:
    """One of an item's texts as its source has it, and so as the authors' code sends it."""
    return str(item.source.get(UNTRIMMED, {}).get(text, text))


def note_untrimmed(cells: Iterable[object]) -> dict[str, dict[str, str]]:
    """What an item's `source` needs for `untrimmed`: nothing, as a rule."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    found = {text.strip(): text for text in texts if text.strip() not in ("", text)}
    return {UNTRIMMED: found} if found else {}


def fill(template: str, values: Mapping[str, str]) -> str:
    """Substitute in one pass, so that braces inside a value are never taken for placeholders."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def placeholders_in(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


@dataclass(frozen=True, slots=True)
class Prompt:
    """How items are put to a model.

    `{question}`, `{choices}` (lettered lines) and `{choice_texts}` (bare lines) are text. `{media}` places
    the clips, `{clip1}` and `{clip2}` one each, and `{parts}` the item's text and clips in their own order;
    with none of these, the clips go first.
    """

    template: str
    placeholders: Placeholders = field(default_factory=dict)
    """The benchmark's own, which go before the usual ones."""
    question: str | None = None
    """Where the items are clips alone: the template that `{parts}` and `{question}` stand for."""
    verbatim: bool = False
    """Whether texts keep their spaces and their bounds. Otherwise those between two clips become one."""

    def render(self, item: Item) -> tuple[str | Clip, ...]:
        """The item's own turn. Earlier ones are sent as they are."""
        item = _last_turn(item)
        if self.question is not None:
            item = replace(item, parts=Prompt(self.question, self.placeholders).render(item))
        pieces = self._pieces(item)
        return tuple(filter(None, pieces)) if self.verbatim else join_text(pieces)

    def _pieces(self, item: Item) -> Iterator[str | Clip]:
        question, *choices = (
            untrimmed(item, text) if self.verbatim else text for text in (item.question, *item.choices)
        )
        values = {
            "question": question,
            "choices": lettered(choices),
            "choice_texts": "\n".join(choices),
            **{name: value(item) for name, value in self.placeholders.items()},
        }
        first, *rest = _LAYOUT.split(self.template)
        marks, texts = rest[::2], rest[1::2]
        if set(marks) <= {"break"}:
            yield from item.clips
        yield fill(first, values)
        for mark, text in zip(marks, texts, strict=True):
            if mark.startswith("clip"):
                yield item.clips[int(mark[-1]) - 1]
            elif mark != "break":
                yield from item.parts if mark == "parts" else item.clips
            yield fill(text, values)


def _last_turn(item: Item) -> Item:
    return replace(item, history=()) if item.history else item


def join_text(pieces: Iterable[str | Clip]) -> tuple[str | Clip, ...]:
    """Merge neighbouring texts into lines of one text, and drop empty ones."""
    parts: list[str | Clip] = []
    for piece in pieces:
        if isinstance(piece, Clip):
            parts.append(piece)
        elif text := piece.strip():
            if parts and isinstance(parts[-1], str):
                parts[-1] += "\n" + text
            else:
                parts.append(text)
    return tuple(parts)


def read_prompt(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path)).replace("\r\n", "\n").strip()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Give a text file with the prompt."
        ) from error


def as_prompt(text: str, origin: str = "") -> str:
    """Where a prompt's text is wanted, the name of its file must not reach the model."""
    if re.fullmatch(r"\S+\.(?:txt|md|j2|jinja2?|prompt)|paper", text):
        raise InputError(
            f'{origin}"{text}" would be sent as it stands. Write the text, or "@FILE" to read a file.'
        )
    return text


def read_system_prompt(given: PathLike) -> str:
    """The text itself, or that of a file. It is no template, so its braces are sent as they are."""
    if isinstance(given, str):
        return as_prompt(given.strip(), "--system: ")
    if not (text := read_prompt(Path(given))):
        raise InputError(f'--system: {given} is empty. To send no system prompt, write --system "".')
    return text


def read_template(path: Path, known: Sequence[str] = ITEM_PLACEHOLDERS, needed: Sequence[str] = ()) -> str:
    template = read_prompt(path)
    check_placeholders(template, str(path), known, needed)
    return template


def check_placeholders(
    template: str, origin: str, known: Sequence[str] = ITEM_PLACEHOLDERS, needed: Sequence[str] = ()
) -> None:
    used = placeholders_in(template)
    listed = ", ".join(f"{{{name}}}" for name in known)
    if unknown := [name for name in used if name not in known]:
        raise InputError(f"{origin}: {{{unknown[0]}}} is not a placeholder. Use any of: {listed}.")
    if missing := [name for name in needed if name not in used]:
        raise InputError(f"{origin}: the prompt must use {{{missing[0]}}}. The placeholders are: {listed}.")
    numbered = any(name.startswith("clip") for name in _LAYOUT.findall(template))
    if used.count("media") + used.count("parts") + numbered > 1:
        raise InputError(f"{origin}: the clips are placed twice. Use {{media}} or {{parts}}, once.")


def check_template(
    template: str, items: Sequence[Item], origin: str, placeholders: Placeholders | None = None
) -> None:
    """Refuse a prompt that would keep a question, a clip or some choices from the model."""
    if "{question}" not in template and "{parts}" not in template and any(item.question for item in items):
        raise InputError(f"{origin}: the prompt leaves out the items' questions. Add {{question}}.")
    if numbers := sorted(int(mark[-1]) for mark in _LAYOUT.findall(template) if mark.startswith("clip")):
        for item in map(_last_turn, items):
            if numbers != list(range(1, len(item.clips) + 1)):
                raise InputError(
                    f"{origin}: the prompt must place each clip once, and {item.id} has {len(item.clips)}. "
                    "{media} places them all."
                )
    if "{choices}" not in template and "{choice_texts}" not in template:
        own = [value for name, value in (placeholders or {}).items() if f"{{{name}}}" in template]
        for item in items:
            shown = " ".join((template, item.question, *(value(item) for value in own))).lower()
            if not all(choice.lower() in shown for choice in item.choices):
                raise InputError(
                    f"{origin}: the prompt leaves out the choices of {item.id}. Add {{choices}}."
                )
    crowded = next((item for item in items if len(item.choices) > len(ascii_uppercase)), None)
    if crowded is not None and "{choices}" in template:
        raise InputError(
            f"{origin}: item {crowded.id} has {len(crowded.choices)} choices, more than there are letters. "
            "Give --prompt a file that lists them with {choice_texts}."
        )


_LETTER = r"\(?[A-Z]\)?"
# A choice such as "none of the above" or "A and B", which only makes sense in the given order.
_POINTS_AT_OTHERS = re.compile(
    "|".join(
        (
            r"(?i:\b(?:of|as|than) (?:the )?(?:above|below|previous|preceding|following)\b)",
            r"(?i:\ball above\W*$|\bthe (?:former|latter)\b)",
            r"(?i:\b(?:first|second|third|last)(?: two| three)? (?:option|choice|answer)s?\b)",
            rf"^(?i:both |either |neither )?{_LETTER}(?:(?:,| and| or| nor| &|, and) {_LETTER})+\W*$",
            r"\b(?i:options?|choices?) \(?[A-Z1-9]\b|以上|上述",
        )
    )
)


def rotations(item: Item) -> list[Item]:
    """The item with its choices in every other cyclic order; none if a choice points at other choices."""
    if any(map(_POINTS_AT_OTHERS.search, item.choices)):
        return []
    choices = item.choices
    return [replace(item, choices=choices[shift:] + choices[:shift]) for shift in range(1, len(choices))]
