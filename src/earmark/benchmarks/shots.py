"""Solved examples: which other items are shown before an item, and with what reply."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice, pairwise, tee
from string import ascii_uppercase

from earmark.benchmarks.judge_prompts import SPOKEN_QUESTION
from earmark.digest import digest
from earmark.errors import InputError
from earmark.types import Asked, Clip, Item

_TASK = "task"
# A table without tasks is sampled evenly by these. Examples that share one would give the item away.
_NO_TASKS = ("label", "speaker")
# A shorter answer may be one of a few, and then its absence from the examples would be a hint.
_SENTENCE_CHARACTERS = 20

_Candidate = tuple[Item, set[Hashable]]


class Examples:
    """Each task's items stand in one seeded order, and an item gets the first that share nothing with it.

    So most items get the same examples: few more clips are read, and a server can cache their tokens.
    `content` tells copies of a file by a hash, where it can be had. `plays` says whether a clip can be sent.
    """

    def __init__(
        self,
        items: Sequence[Item],
        task_tag: str | None,
        count: int,
        seed: int,
        content: Callable[[Clip], str | None],
        plays: Callable[[Clip], bool],
    ) -> None:
        solved = sorted(filter(_is_solved, items), key=lambda item: digest("shots", seed, item.id))
        self._count, self._content, self._plays = count, content, plays
        self._tag = _task_tag(solved, task_tag)
        tasks = defaultdict(list)
        for item in solved:
            tasks[self._task_of(item)].append(item)
        self._queues = {task: self._candidates(members) for task, members in tasks.items()}

    def before(self, item: Item) -> list[Item]:
        task, own = self._task_of(item), self._origins(item) | _exchanges(item)
        self._queues[task], queue = tee(self._queues.get(task, ()))
        found = list(islice((other for other, origins in queue if own.isdisjoint(origins)), self._count))
        if len(found) < self._count:
            alike = [f'{self._tag}="{task[0]}"'] if task[0] else []
            alike += ["the same system prompt"] if item.system else []
            among = f" with {' and '.join(alike)}" if alike else ""
            raise InputError(
                f"--shots {self._count}: item {item.id} can have only {len(found)}. An example is another "
                f"item{among} that has an answer, and a readable recording of its own. "
                f"{f'Use --shots {len(found)}' if found else 'Leave --shots out'}, or add such items."
            )
        return found

    def _task_of(self, item: Item) -> tuple[str | None, str | None]:
        """Under another system prompt, an example's answer may be wrong."""
        return item.tags.get(self._tag) if self._tag else None, item.system

    def _candidates(self, items: Sequence[Item]) -> Iterator[_Candidate]:
        """Read only as far as some item needs."""
        uses: Counter[Hashable] = Counter()
        for item in items:
            origins = self._origins(item)
            # No item can use more of one recording, and passing over them all would take quadratic time.
            if all(uses[origin] < self._count for origin in origins) and all(map(self._plays, item.clips)):
                uses.update(origins)
                yield item, origins | _recalled(item)

    def _origins(self, item: Item) -> set[Hashable]:
        """What an example must not share with the item."""
        origins: set[Hashable] = {("item", item.id)}
        for clip in item.clips:
            origins.add(self._content(clip) or _place(clip))
        if item.cluster and item.cluster != item.tags.get("speaker"):  # a recording that was cut up
            origins.add(("cluster", item.cluster))
        # The same words in another voice would show the item's answer.
        if spoken := item.source.get(SPOKEN_QUESTION):
            origins.add(("question", str(spoken).casefold()))
        if not item.choices and item.references and len(item.references[0]) >= _SENTENCE_CHARACTERS:
            origins.add(("answer", item.references[0].casefold()))
        return origins


def _exchanges(item: Item) -> set[Hashable]:
    """The item as a later turn of its conversation would recall it."""
    return {("exchange", item.question.casefold(), answer.casefold()) for answer in item.references}


def _recalled(example: Item) -> set[Hashable]:
    """What its earlier turns give away in words, where no recording tells that they are another item."""
    recalled: set[Hashable] = set()
    for asked, answered in pairwise(example.history):
        if asked.role == "user" and not asked.clips:
            question, answer = asked.text.casefold(), answered.text.casefold()
            recalled |= {("exchange", question, answer), ("question", question), ("answer", answer)}
    return recalled


def right_reply(item: Item, asks_for: Asked) -> str:
    if item.choices and asks_for == "letter":
        return ascii_uppercase[item.choices.index(item.references[0])]
    return item.references[0]


def task_tag_of(declared: str | None) -> str:
    return declared if declared and declared not in _NO_TASKS else _TASK


def _is_solved(item: Item) -> bool:
    if not item.references or not item.references[0]:
        return False
    return not item.choices or item.references[0] in item.choices


def _task_tag(solved: Sequence[Item], declared: str | None) -> str | None:
    """None where the tag stands for the answer, as a species' name does in a test of birdsong."""
    tag, answers = task_tag_of(declared), defaultdict(list)
    for item in solved:
        answers[item.tags.get(tag)].append(item.references[0])
    shared = [found for found in answers.values() if len(found) > 1]
    return None if shared and all(len(set(found)) == 1 for found in shared) else tag


def _place(clip: Clip) -> Hashable:
    return clip.repo, clip.url or os.path.normpath(clip.path), clip.member, clip.row
