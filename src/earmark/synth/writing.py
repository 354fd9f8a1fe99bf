"""Text from one model, kept only if a second model gets the intended answer from it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from earmark.benchmarks.prompts import lettered
from earmark.benchmarks.reviews import DATA_ONLY, as_data
from earmark.digest import digest, seed_from
from earmark.errors import StoppedError
from earmark.models.system import System
from earmark.runs.jobs import Job
from earmark.runs.runner import Runner
from earmark.scoring.accuracy import without_reasoning
from earmark.scoring.choices import extract_choice
from earmark.synth.templates import Premise, Script, role_scripts, roles_of
from earmark.types import Decoding, Request

_ATTEMPTS = 3
_TURN = re.compile(r"^\W*([1-3])\W*: *(\S.*)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class ConversationBrief:
    premise: Premise

    @property
    def prompt(self) -> str:
        premise = self.premise
        return (
            f"Write a natural spoken conversation of 5 to 10 turns among {len(premise.voices)} people. "
            f"Speaker 2 is addressed as {premise.name}; name nobody else. A listener must work out "
            f'that the {premise.topic} that {premise.name} chose is "{premise.picked}", though none says so '
            f'outright. "{premise.distractor}" must come up too. Write one turn to a line, as "1: words".'
        )

    def read(self, text: str) -> list[Script]:
        premise = self.premise
        turns = [(int(speaker) - 1, words.strip()) for speaker, words in _TURN.findall(text)]
        speakers = {speaker for speaker, _ in turns}
        mentions = all(
            word.lower() in text.lower() for word in (premise.name, premise.picked, premise.distractor)
        )
        usable = mentions and len(speakers) > 1 and max(speakers) < len(premise.voices)
        return [premise.script(turns)] if usable else []


@dataclass(frozen=True, slots=True)
class RoleBrief:
    number: int
    seed: int
    voices: list[str]

    @property
    def prompt(self) -> str:
        first, second = roles_of(self.number)
        return f"Write one plain sentence, and nothing else, that a {first} and a {second} might equally say."

    def read(self, text: str) -> list[Script]:
        usable = len(text.splitlines()) == 1
        return role_scripts(self.number, text, self.seed, self.voices) if usable else []


@dataclass
class Authors:
    runner: Runner
    writer: System
    validator: System
    seed: int
    rejections: Counter[str] = field(default_factory=Counter)

    def write(self, briefs: Sequence[ConversationBrief | RoleBrief]) -> list[Script]:
        waiting, kept = dict(enumerate(briefs)), list[Script]()
        for attempt in range(_ATTEMPTS):
            # The label keeps equal briefs, and retries, from sharing a stored reply.
            prompts = {
                n: f"{brief.prompt}\n(Draft {self.seed}.{n}.{attempt})" for n, brief in waiting.items()
            }
            texts = self._ask("Writing", f"write/{attempt}", self.writer, prompts, 0.8)
            drafts = {n: scripts for n, text in texts.items() if (scripts := waiting[n].read(text))}
            self.rejections["malformed"] += len(texts) - len(drafts)
            quizzes = {n: _quiz(scripts[0]) for n, scripts in drafts.items()}
            for n, verdict in self._ask(
                "Validating", f"validate/{attempt}", self.validator, quizzes, 0
            ).items():
                script = drafts[n][0]
                if extract_choice(verdict, script.choices) == script.choices.index(script.answer):
                    kept += drafts[n]
                    del waiting[n]
                else:
                    self.rejections["validator_disagreed"] += 1
        return sorted(kept, key=lambda script: script.id)

    def _ask(
        self, activity: str, stage: str, system: System, prompts: Mapping[int, str], temperature: float
    ) -> dict[int, str]:
        decoding = system.decoding(Decoding(1024, temperature))
        jobs = {
            n: Job(stage, digest(prompt), (prompt,), Request((), decoding, str(n), seed=seed_from(prompt)))
            for n, prompt in prompts.items()
        }
        self.runner.run_stage(activity, system, list(jobs.values()))
        texts = {}
        for n, job in jobs.items():
            if (reply := (record := self.runner.outcome(job)).reply) is None:
                raise StoppedError(f"{activity} failed: {record.error} The same command tries it again.")
            texts[n] = without_reasoning(reply.text).strip()
        return texts


def _quiz(script: Script) -> str:
    """Speakers go unnamed, as they do for a listener."""
    transcript = "\n".join(f"Voice {voice + 1}: {words}" for voice, words in script.turns)
    return (
        f"Answer from this transcript alone. {DATA_ONLY}\n{as_data(transcript)}\n"
        f"{script.question}\n{lettered(script.choices)}\nWrite only the letter."
    )
