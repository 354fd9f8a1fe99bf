"""What a writer is asked for, and the checks of its draft that need no model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from earmark.synth.conversations import CHOOSER, Premise
from earmark.synth.roles import role_scripts, roles_of
from earmark.synth.script import Script

_TURN = re.compile(r"^\W*?(?:speaker )?(\d)[* ]*:[* ]*(.*\w.*)$", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ConversationBrief:
    premise: Premise

    @property
    def prompt(self) -> str:
        premise, (first, second) = self.premise, self.premise.mentions
        return (
            f"Write a natural spoken conversation of 5 to 10 turns among {len(premise.voices)} people. "
            f"Speaker {CHOOSER + 1} is addressed as {premise.name}; name nobody else. A listener must work "
            f'out that the {premise.topic} that {premise.name} chose is "{premise.picked}", though none says '
            f'so outright. "{first}" must come up first, and "{second}" later. '
            'Write one turn to a line, as "1: words", with no stage directions.'
        )

    def read(self, text: str) -> list[Script]:
        premise = self.premise
        turns = [(int(speaker) - 1, _unmarked(words)) for speaker, words in _TURN.findall(text)]
        speakers, spoken = {speaker for speaker, _ in turns}, " ".join(words for _, words in turns)
        usable = (
            {CHOOSER} < speakers <= set(range(len(premise.voices)))
            and _in_order_said(spoken, (premise.name, premise.asked_about)) == [premise.name]
            # Left to itself, a writer may always bring the answer up last.
            and _in_order_said(spoken, premise.mentions) == list(premise.mentions)
        )
        return [premise.script(turns)] if usable else []


@dataclass(frozen=True, slots=True)
class RoleBrief:
    number: int
    seed: int
    voices: Sequence[str]

    @property
    def prompt(self) -> str:
        first, second = roles_of(self.number)
        return f"Write one plain sentence, and nothing else, that a {first} and a {second} might equally say."

    def read(self, text: str) -> list[Script]:
        sentence = _unmarked(text).strip('"“”')
        usable = re.fullmatch(r".*\w.*", sentence) and not _in_order_said(sentence, roles_of(self.number))
        return role_scripts(self.number, sentence, self.seed, self.voices) if usable else []


def _unmarked(text: str) -> str:
    """A voice would read Markdown's emphasis out as "asterisk"."""
    return text.replace("*", "").strip()


def _in_order_said(text: str, words: Sequence[str]) -> list[str]:
    starts = {word: found.start() for word in words if (found := re.search(rf"(?i)\b{word}s?\b", text))}
    return sorted(starts, key=starts.__getitem__)
