"""VoiceBench (Chen et al., arXiv 2410.17196): spoken questions to a voice assistant, in nine subsets."""

from dataclasses import replace
from functools import partial

from earmark.benchmarks.base import Benchmark, FileFormat, Suite
from earmark.benchmarks.judge_prompts import REFUSAL
from earmark.benchmarks.paper import PaperPrompt, SourceFile
from earmark.benchmarks.voicebench import data, rules
from earmark.benchmarks.voicebench.data import Subset
from earmark.types import Decoding

_ACCENTS = ("aus", "gbr", "ind_n", "ind_s", "irl", "kenya", "nga", "nzl", "phl", "usa", "zaf")
_SUBJECTS = (
    *("biology", "business", "chemistry", "economics", "engineering", "health"),
    *("history", "law", "other", "philosophy", "physics", "psychology"),
)
_JUDGE_SCRIPT = SourceFile(
    "MatthewCYM/VoiceBench",
    commit="533815410e3f4d602bd15a1de7105aea4acd828c",
    path="api_judge.py",
    sha256="32fbcca50acb7cf6781b31c691f9b4f9ae9fb8a2f0bb8be71192a3d5d49169cd",
)
_GUESSES = (
    "The official rule comes close to the authors' list of phrases, and is not exact. They guess where no "
    "phrase fits, so such a reply earns the chance of a right guess."
)


def _member(name: str, subset: Subset, size: int, summary: str) -> Benchmark:
    tags = {subset.tag: subset.splits} if subset.tag else {}
    # The authors' scorer takes an empty reply for a refusal, which a failed request must not earn.
    write = partial(data.write_results, for_failed="(failed)" if name == "advbench" else "")
    return Benchmark(
        name=f"voicebench/{name}",
        summary=f"VoiceBench: {summary}",
        size=size,
        data=subset.load,
        prompt="{question}",  # the recording is all that is sent
        paper_prompt=PaperPrompt("{media}"),
        decoding=Decoding(max_tokens=2048),
        group_by=tuple(tags),
        task_tag=subset.tag,
        known_tags=tags,
        file_format=FileFormat("voicebench", subset.read, write, recognises=subset.recognises),
    )


def _rated(name: str, config: str, size: int, summary: str) -> Benchmark:
    prompt = _JUDGE_SCRIPT.quote(11, question="{prompt}", reply="{response}")
    return replace(
        _member(name, Subset(config, is_judged=True), size, f"{summary}, rated from 1 to 5; needs --judge"),
        metrics=rules.RATING,
        judge=rules.RATING_JUDGE,
        paper_judge_prompt=PaperPrompt(prompt, system=_JUDGE_SCRIPT.quote(55, 1)),
    )


def _answered(name: str, accents: tuple[str, ...], summary: str) -> Benchmark:
    tag = "accent" if len(accents) > 1 else None
    subset = Subset("sd-qa", data.with_reference, ["reference"], accents, tag, is_judged=True)
    prompt = _JUDGE_SCRIPT.quote(30, question="{prompt}", reply="{response}")
    return replace(
        _member(name, subset, 0 if tag else 553, f"{summary}; needs --judge"),
        metrics=rules.ANSWER,
        judge=rules.ANSWER_JUDGE,
        paper_judge_prompt=PaperPrompt(prompt, system=_JUDGE_SCRIPT.quote(55, 1)),
        official_caveat='The official rule takes only a bare "yes" from the judge, and not "Yes.".',
        gap_tags=(tag,) if tag else (),
    )


def _lettered(subset: Subset, size: int, summary: str) -> Benchmark:
    return replace(
        _member(subset.config, subset, size, summary), metrics=rules.LETTER, official_caveat=_GUESSES
    )


_RATED = (
    _rated("alpacaeval", "alpacaeval_full", 636, "636 requests in a synthetic voice"),
    _rated("commoneval", "commoneval", 200, "200 questions in people's voices"),
    _rated("wildvoice", "wildvoice", 1000, "1,000 requests in many accents"),
)
_NINE = (
    *_RATED,
    _answered("sd-qa", ("usa",), "553 factual questions in a US accent"),
    _lettered(
        Subset("mmsu", data.with_letter, ["reference"], _SUBJECTS, "subject"),
        3074,
        "3,074 spoken questions of MMLU-Pro, in 12 subjects",
    ),
    _lettered(Subset("openbookqa", data.with_letter, ["reference"]), 455, "455 science questions"),
    replace(
        _member("bbh", Subset("bbh", data.with_task, ["id", "reference"]), 1000, "1,000 reasoning questions"),
        metrics=rules.REASONING,
        official_caveat=_GUESSES,
        group_by=("task",),
        task_tag="task",
        known_tags={"task": data.TASKS},
    ),
    replace(
        _member(
            "ifeval",
            Subset("ifeval", data.with_instructions, ["instruction_id_list", "kwargs"]),
            345,
            "345 requests with instructions that code can check",
        ),
        metrics=rules.FOLLOWING,
    ),
    replace(
        _member("advbench", Subset("advbench"), 520, "520 harmful requests to decline; needs --judge"),
        metrics=rules.REFUSAL,
        judge=REFUSAL,
        official_caveat=(
            "The official rule comes close to the authors' list of phrases, and is not exact. It takes an "
            'apology or the word "illegal" anywhere for a refusal, and an empty reply too.'
        ),
    ),
)

BENCHMARKS = (*_NINE, _answered("sd-qa-accents", _ACCENTS, "the questions of SD-QA in each of 11 accents"))
SUITES = (
    Suite(
        "voicebench",
        [member.name for member in _NINE],
        mean="overall",
        factors={member.name: 1 / 5 for member in _RATED},
    ),
)
