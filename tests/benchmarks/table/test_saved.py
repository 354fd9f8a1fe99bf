"""Scoring references and replies as people have them: with no audio, and often with no ids."""

import itertools
import json
import os
import random
import re
from pathlib import Path

import jiwer
import pytest

import earmark
from earmark import InputError
from tests.support.cli import earmark_cli, pick
from tests.support.media import tone, write_audio
from tests.support.shared import shared_data

pytestmark = pytest.mark.usefixtures("here")

TEXTS = ["the cat sat down", "a dog barked", "we met at home", "the rain stopped early today"]  # 16 words
ONE_WRONG = ["the cat sat down", "a frog barked", "we met at home", "the rain stopped early today"]
THREE_WRONG = ["the bat sat down", "a dog barked", "we met home", "the rain stopped early today again"]
IDS = ["anna-01", "anna-02", "bo-01", "bo-02"]


def write(name, lines):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return path


def kaldi(texts, ids=IDS):
    return [f"{item_id} {text}" for item_id, text in zip(ids, texts, strict=True)]


def trn(texts, ids=IDS):
    return [f"{text} ({item_id})" for item_id, text in zip(ids, texts, strict=True)]


def manifest(replies, folder="", texts=TEXTS):
    return [
        {"audio_filepath": f"{folder}{item_id}.wav", "duration": 2.5, "text": text, "pred_text": reply}
        for item_id, text, reply in zip(IDS, texts, replies, strict=True)
    ]


def leaderboard(replies, order):
    return [
        {"audio_filepath": f"sample_{row}", "duration": None, "time": None}
        | {"text": TEXTS[at], "pred_text": replies[at]}
        for row, at in enumerate(order)
    ]


def score(*files, **options):
    return earmark.score(*files, **{"progress": False, "normaliser": "none", **options})


def wer(run):
    return run.score("wer", rule="careful").value


def replies_of(run):
    return {row["references"][0]: row["reply"] for row in run.rows()}


def paired(folder="runs"):
    """By pair of systems, how many items the difference rests on."""
    found = earmark.compare(folder).to_json()["differences"]
    return {frozenset((d["a"], d["b"])): d["n"] for d in found if not d["group"] and d["metric"] == "wer"}


@pytest.mark.parametrize(
    "header", ["text,reply", "text,pred_text", "transcript,model_output", "reference,hypothesis", "ref;hyp"]
)
def test_two_columns_are_enough(header):
    separator = re.search(r"[,;]", header)[0]
    write("both.csv", [header, *map(separator.join, zip(TEXTS, THREE_WRONG, strict=True))])
    result = earmark_cli("score", "both.csv", "--name", "acme", "--out", "kept", "--json").result
    assert pick(result, "wer")["value"] == 3 / 16
    assert earmark.load_run(next(Path("kept").glob("*/acme-*"))).system == "acme"


def test_the_replies_may_be_in_a_column_that_would_be_the_references():
    write("both.csv", ["reference,text", *map(",".join, zip(TEXTS, THREE_WRONG, strict=True))])
    assert wer(score("both.csv", reply_key="text")) == 3 / 16


def test_choices_and_open_answers_are_scored_from_one_table():
    choices = [
        {"question": "What falls?", "choices": ["rain", "hail"], "answer": "hail", "reply": r} for r in "BAB"
    ]
    assert score(write("choices.jsonl", choices)).score("accuracy").value == pytest.approx(2 / 3)
    write("open.csv", ["answer,model_output", "two,Two.", "red,blue"])
    assert score("open.csv", normaliser=None).scores[0].value == 0.5
    assert score([{"label": "dog", "reply": "dog"}, {"label": "cat", "reply": "dog"}]).scores[0].value == 0.5


def test_a_run_s_own_columns_are_no_groups_and_its_timing_is_kept():
    own = {"time": 0.5, "prompt": "Transcribe.", "model_name": "acme"}
    rows = [row | own | {"wer": at, "room": "ab"[at % 2]} for at, row in enumerate(manifest(ONE_WRONG))]
    run = score(write("acme.jsonl", rows))
    assert {tag for found in run.scores for tag in found.group} == {"room"}
    assert [(row["latency_s"], row["sent"]) for row in run.rows()] == [(0.5, [{"duration_s": 2.5}])] * 4
    assert run.score("real_time_factor").value == pytest.approx(0.2)


def test_chunks_that_each_carry_the_whole_reference_are_joined_in_order():
    chunks = [("call", 1, "sat down"), ("call", 0, "the bat")]
    rows = [
        {"text": TEXTS[0], "pred_text": said, "parent_id": call, "chunk_index": at}
        for call, at, said in chunks
    ]
    assert wer(score(write("calls.jsonl", rows))) == 1 / 4


@pytest.mark.parametrize("references", ["text", "ref.txt", "ref.trn", "ref.csv", "ref.tsv", "nemo.json"])
@pytest.mark.parametrize("replies", ["hyp", "hyp.trn", "hyp.csv", "paths.jsonl"])
def test_any_form_of_references_pairs_with_any_form_of_replies(references, replies):
    said = list(zip(IDS, THREE_WRONG, strict=True))
    forms = {
        "text": kaldi(TEXTS),
        "ref.txt": kaldi(TEXTS),
        "ref.trn": [";; a comment", *trn(TEXTS)],
        "ref.csv": ["id,text", *(line.replace(" ", ",", 1) for line in kaldi(TEXTS))],
        "ref.tsv": [line.replace(" ", "\t", 1) for line in kaldi(TEXTS)],
        "nemo.json": [{"audio_filepath": f"wav/{i}.wav", "text": t} for i, t in zip(IDS, TEXTS, strict=True)],
        "hyp": kaldi(THREE_WRONG)[::-1],
        "hyp.trn": trn(THREE_WRONG, [item_id.upper() for item_id in IDS])[::-1],
        "hyp.csv": ["id,text", *map(",".join, said[::-1])],
        "paths.jsonl": [{"audio_filepath": f"/mnt/{i}.flac", "pred_text": text} for i, text in said[::-1]],
    }
    run = score(write(references, forms[references]), write(replies, forms[replies]))
    assert replies_of(run) == dict(zip(TEXTS, THREE_WRONG, strict=True))


def test_a_missing_reply_is_all_deletions_and_marked_and_an_empty_one_is_not_missing():
    run = score(write("text", kaldi(TEXTS)), write("hyp", [*kaldi(TEXTS)[:2], "bo-01"]))
    assert wer(run) == (4 + 5) / 16
    assert any("no reply for 1 of the items" in note for note in run.notes)


@pytest.mark.parametrize(
    ("references", "replies", "message"),
    [
        (kaldi(TEXTS), [*kaldi(TEXTS), "cy-01 hello"], 'hyp, line 5: no item has the id "cy-01"'),
        (kaldi(TEXTS), [*kaldi(TEXTS), "bo-01 hello"], 'hyp, line 5: a second reply for "bo-01"'),
        ([*kaldi(TEXTS), "bo-01 hello"], kaldi(TEXTS), 'ref, line 5: id "bo-01" is also that of ref, line 3'),
        ([*trn(TEXTS), "no id"], trn(TEXTS), "ref, line 5: a trn line ends with its id"),
        (["a { b / c (s-1)"], ["a (s-1)"], 'ref, line 1: a "{" is not closed'),
        (kaldi(TEXTS), TEXTS, 'hyp, line 1: no item has the id "the"'),
        (TEXTS, kaldi(TEXTS), "ref has no ids"),
        (kaldi(TEXTS), ["id,text,acme", "anna-01,the cat sat down,the bat"], "Name one with --reply-key"),
        (TEXTS, TEXTS[:3], "hyp has 3 replies, and ref has 4 references"),
        (["text", "a b", "", "c d"], ["reply", "a b", "c d", ""], "An empty row comes before ref, row 4"),
        (["1 apple", "2 pears"], ["1 apple", "2 bears"], "--format kaldi or --format lines"),
        (["BA123 climb", "KL45 hold"], ["BA123 climb", "KL45 old"], "--format kaldi or --format lines"),
        (["rain it falls", "wind it blows"], ["wind it blows", "rain it falls"], "--format kaldi"),
    ],
)
def test_what_cannot_be_paired_safely_is_named(references, replies, message):
    with pytest.raises(InputError, match=re.escape(message)):
        score(write("ref", references), write("hyp", replies))


def test_plain_lines_keep_their_first_words_and_their_empty_lines():
    references = ["hello there, world", "", "good morning", "2nd floor please"]
    run = score(write("text", references), write("hyp", ["yellow there, world", "", "", "2nd floor please"]))
    assert [row["references"] for row in run.rows()] == [[text] for text in references]
    assert wer(run) == 3 / 8


@pytest.mark.parametrize(("form", "expected"), [("kaldi", 1 / 2), ("lines", 1 / 4)])
def test_a_stated_format_settles_lines_that_read_both_ways(form, expected):
    write("ref", ["1 apple", "2 pears"])
    assert wer(score("ref", write("hyp", ["1 apple", "2 bears"]), format=form)) == expected


@pytest.mark.parametrize("name", ["ref.txt", "text"])
@pytest.mark.parametrize(
    "words",
    [
        "Q1 Q2 Q3",
        "A320 A380",
        "N12345 N67890 N24680",
        "ba0123 af0447",
        "mp3 h264 x86",
        "covid-19-related b12",
        "12-03-2024",
        "SPEAKER_00: SPEAKER_01:",
        "007",
        "file_name user_name",
    ],
)
def test_first_words_that_only_look_like_ids_are_never_dropped_unasked(name, words):
    lines = [f"{word} rose sharply" for word in words.split()]
    write(name, lines)
    for replies in (lines, [f"x{line}" for line in lines], ["reply", *lines]):
        with pytest.raises(InputError, match="--format kaldi or --format lines"):
            score(name, write("hyp", replies))


@pytest.mark.parametrize(
    "ids",
    [
        "utt1 utt7",
        "u1 u2",
        "001 002",
        "anna-1 anna-2 bo-1",
        "LJ001-0001",
        "fdhc0_si15",
        "a0101 a0102",
        "u001",
    ],
)
def test_ids_that_are_no_words_need_no_format(ids):
    references = write("ref", [f"{name} good morning" for name in ids.split()])
    assert wer(score(references, write("hyp", [f"{name} good day" for name in ids.split()]))) == 1 / 2


@pytest.mark.parametrize("words", ["step1 step2 step3", "phase-1 phase-2", "step1 step2 note1"])
def test_words_that_count_the_lines_are_ids_only_in_a_file_of_kaldi_s_name(words):
    lines = [f"{word} stir well" for word in words.split()]
    replies = write("hyp", [line.replace("well", "will") for line in lines])
    with pytest.raises(InputError, match="--format kaldi or --format lines"):
        score(write("ref.txt", lines), replies)
    assert wer(score(write("text", lines), replies)) == 1 / 2


def test_words_that_count_the_replies_alone_are_not_scored_as_insertions():
    with pytest.raises(InputError, match="ref has no ids"):
        score(write("ref", ["good morning", "good day"]), write("hyp", ["anna1 good morning", "anna2 good"]))


def test_doubtful_ids_in_another_order_are_ids():
    assert wer(score(write("ref", ["A1 up", "A2 down"]), write("hyp", ["A2 town", "A1 up"]))) == 1 / 2


def test_references_may_all_be_empty():
    run = score(write("text", ["rain_1", "wind_1"]), write("hyp", ["rain_1 thank you", "wind_1"]))
    assert [(row["references"], row["reply"]) for row in run.rows()] == [([""], "thank you"), ([""], "")]
    assert score(write("both.csv", ["id,text,reply", "a,,hello", "b,,"])).counts.items == 2


def test_trn_gives_speakers_and_lets_only_the_references_offer_alternatives():
    references = ["i { um / uh / @ } see (anna-01)", "a (young) { farmer / farm {hand/boy} } (bo_02)"]
    run = score(write("ref", references), write("hyp", ["i see (anna-01)", "a farm boy (bo_02)"]))
    assert wer(run) == 0
    assert [row["tags"]["speaker"] for row in run.rows()] == ["anna", "bo"]
    hedged = score(write("ref", ["i see (anna-01)"]), write("hyp", ["i { sea / see } (anna-01)"]))
    assert wer(hedged) == 1 / 2


def test_spans_of_one_recording_and_namesakes_in_other_folders_are_told_apart():
    spans = [("anna/1.wav", 0), ("anna/1.wav", 2.5), ("bo/1.wav", 0), ("bo/1.wav", 2.5)]

    def rows(folder, key, texts):
        placed = zip(spans, texts, strict=True)
        return [
            {"audio_filepath": folder + name, "offset": at, "duration": 2.5, key: t}
            for (name, at), t in placed
        ]

    write("refs.jsonl", rows("", "text", TEXTS))
    run = score("refs.jsonl", write("hyp.jsonl", rows("/mnt/", "pred_text", THREE_WRONG)[::-1]))
    assert replies_of(run) == dict(zip(TEXTS, THREE_WRONG, strict=True))
    strays = [{"audio_filepath": f"{folder}/1.wav", "pred_text": "x"} for folder in ("anna", "cy")]
    with pytest.raises(InputError, match=r'line 2: no item has the media "cy/1\.wav"'):
        score("refs.jsonl", write("hyp.jsonl", strays))


def test_three_vendors_are_ranked_and_paired_in_two_commands():
    write("text", kaldi(TEXTS))
    files = [
        write(f"{v}/hyp", kaldi(said)) for v, said in {"x": THREE_WRONG, "y": TEXTS, "z": ONE_WRONG}.items()
    ]
    outcome = earmark_cli("score", "text", *files, "--name", "C", "--name", "A", "--name", "B", "--json")
    assert [pick(result, "wer")["value"] for result in outcome.results] == [3 / 16, 0, 1 / 16]
    assert paired() == {frozenset(pair): 4 for pair in ("AB", "AC", "BC")}
    assert re.search(r"(?s) A .* B .* C ", earmark_cli("compare", "runs").stdout)


def test_a_name_is_needed_for_each_system_or_for_none_and_nothing_is_stored_before():
    files = [write("text", kaldi(TEXTS)), write("a", kaldi(TEXTS)), write("b", kaldi(ONE_WRONG))]
    outcome = earmark_cli("score", *files, "--name", "A")
    assert (outcome.status, "2 files of replies (a, b)" in outcome.stderr) == (2, True)
    assert earmark_cli("score", *files, write("c", ["cy-01 hello"])).status == 2
    assert not Path("runs").exists()


def test_files_that_each_hold_both_are_each_a_system():
    files = [write("a.jsonl", manifest(TEXTS)), write("b.jsonl", manifest(ONE_WRONG, "/mnt/b/")[::-1])]
    assert [pick(found, "wer")["value"] for found in earmark_cli("score", *files, "--json").results] == [
        0,
        1 / 16,
    ]
    assert paired() == {frozenset("ab"): 4}


@pytest.mark.parametrize("order", ["abc", "cba"])
def test_files_with_the_same_references_meet_when_scored_one_at_a_time(order):
    write("a.jsonl", manifest(TEXTS, "/data/"))
    write("b.jsonl", leaderboard(ONE_WRONG, [3, 1, 0, 2]))
    write("c.jsonl", leaderboard(THREE_WRONG, [0, 2, 3, 1]))
    runs = [score(f"{name}.jsonl") for name in order]
    assert len({run.benchmark for run in runs}) == 1
    assert paired() == {frozenset(pair): 4 for pair in ("ab", "ac", "bc")}
    assert [score(f"{name}.jsonl").folder for name in order] == [run.folder for run in runs]


def test_a_file_that_dropped_a_row_meets_its_rivals_and_does_not_gain():
    score(write("dropped.jsonl", manifest(TEXTS)[:3]))
    score(write("whole.jsonl", manifest(ONE_WRONG)))
    assert any("lacks 1 item of" in str(warning) for warning in earmark.compare("runs").warnings)


def test_other_references_are_another_benchmark_under_the_same_file_names_and_ids():
    for part, texts in {"dev": TEXTS, "test": ONE_WRONG}.items():
        score(write(f"{part}/text", kaldi(texts)), write(f"{part}/hyp", kaldi(TEXTS)))
    assert len(list(Path("runs").glob("references-*"))) == 2
    assert paired() == {}


def test_files_of_one_name_and_one_content_are_two_runs():
    write("text", kaldi(TEXTS))
    runs = [score("text", write(f"{vendor}/final.txt", kaldi(ONE_WRONG))) for vendor in ("x", "y")]
    assert runs[0].folder != runs[1].folder
    assert paired() == {frozenset(("final (x)", "final (y)")): 4}


def test_references_with_a_column_that_only_sounds_like_replies_are_no_system():
    write("refs.jsonl", [{"id": i, "text": t, "response_time": 1} for i, t in zip(IDS, TEXTS, strict=True)])
    result = earmark_cli("score", "refs.jsonl", write("a.jsonl", manifest(ONE_WRONG)), "--json").result
    assert pick(result, "wer")["value"] == 1 / 16


def test_timed_replies_pair_with_a_model_s_run_on_the_same_table(here):
    for item_id in IDS:
        write_audio(here / f"{item_id}.wav", tone(440, 0.1))
    write("calls.jsonl", [{"audio": f"{i}.wav", "text": t} for i, t in zip(IDS, TEXTS, strict=True)])
    ours = earmark.run("calls.jsonl", lambda request: "the", progress=False)
    score(
        "calls.jsonl",
        write("acme.jsonl", [row | {"time": 1} for row in manifest(ONE_WRONG)]),
        normaliser=None,
    )
    assert paired() == {frozenset((ours.system, "acme")): 4}


def test_row_counters_pair_two_files_only_where_the_replies_carry_no_references():
    write("refs.jsonl", [{"audio_filepath": f"sample_{at}", "text": text} for at, text in enumerate(TEXTS)])
    bare = [{"audio_filepath": f"sample_{at}", "pred_text": text} for at, text in enumerate(ONE_WRONG)]
    assert wer(score("refs.jsonl", write("a.jsonl", bare[::-1]))) == 1 / 16
    assert wer(score("refs.jsonl", write("b.jsonl", leaderboard(ONE_WRONG, [3, 1, 0, 2])))) == 1 / 16


def test_a_language_can_be_stated():
    write("both.csv", ["text,reply", "the colour of the sky,the color of the sky"])
    assert wer(score("both.csv", normaliser=None, language="English")) == 0
    assert wer(score("both.csv", normaliser=None, language="de")) == 1 / 5


def test_a_run_with_no_media_is_scored_again_exported_and_viewed():
    run = score(write("text", kaldi(TEXTS)), write("hyp", kaldi(THREE_WRONG)))
    assert pick(earmark_cli("score", run.folder, "--json").result, "wer")["value"] == 3 / 16
    assert earmark_cli("export", run.folder, "--format", "csv", "--to", "items.csv").status == 0
    assert wer(score("text", "items.csv")) == 3 / 16
    earmark.view("runs", html="page.html", with_audio=True)
    assert Path("page.html").stat().st_size


@pytest.mark.parametrize("form", [kaldi, trn, lambda texts, ids: texts])
def test_any_words_in_any_form_have_jiwer_s_errors(form):
    chance, vocabulary = random.Random(0), ["id", "a", "3rd", "straße", "x,y", "he;", "42", "it's", "and/or"]
    references, replies = (
        [" ".join(chance.choices(vocabulary, k=chance.randint(least, 6))) for _ in range(40)]
        for least in (1, 0)
    )
    ids = [f"s{at % 3}-{at}" for at in range(40)]
    run = score(write("ref", form(references, ids)), write("hyp", form(replies, ids)))
    assert wer(run) == pytest.approx(jiwer.wer(references, replies))


def test_tags_in_trn_files_are_no_words():
    references = write("ref.trn", trn([f"{{breath}} {text}" for text in TEXTS]))
    replies = write("hyp.trn", trn([f"{text} (laughs) {{cough}}" for text in ONE_WRONG]))
    assert wer(earmark.score(references, replies)) == pytest.approx(1 / 16)


def test_a_keyword_is_sought_in_the_language_of_the_reference():
    rows = write("a.jsonl", [{"text": "Apollo dreizehn", "pred_text": "Apollo 13"}])
    assert earmark.score(rows, keywords=["Apollo dreizehn"]).score("keyword_recall").value == 1


def test_a_real_manifest_has_jiwer_s_errors():
    path = shared_data("asr/librispeech-clean-midashenglm.jsonl")
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    expected = jiwer.wer([row["text"] for row in rows], [row["model_output"] for row in rows])
    run = score(path)
    assert wer(run) == pytest.approx(expected)
    assert not any(found.group for found in run.scores)


@pytest.mark.parametrize(
    "pair", ["csrnab.{}", "test.turkish.{}", "test.ukranian.{}", "test.vietnamese.{}.trn"]
)
def test_sclite_s_own_files_have_jiwer_s_errors(pair):
    if "EARMARK_TEST_SCTK" not in os.environ:
        pytest.skip("needs a copy of usnistgov/SCTK; set EARMARK_TEST_SCTK to its folder")
    files = [
        Path(os.environ["EARMARK_TEST_SCTK"], "src/sclite/testdata", pair.format(k)) for k in ("ref", "hyp")
    ]
    references, replies = (
        {i.lower(): text for text, i in re.findall(r"(?m)^(?!;;)(.*)\((\S+)\)\s*$", file.read_text("utf-8"))}
        for file in files
    )
    errors = words = 0
    for item_id, reference in references.items():
        parts = [
            part.split("/") if at % 2 else [part] for at, part in enumerate(re.split(r"[{}]", reference))
        ]
        readings = [" ".join(chosen).replace("@", "").split() for chosen in itertools.product(*parts)]
        counts = [jiwer.process_words(" ".join(reading), replies[item_id]) for reading in readings]
        fewest, length = min(
            (found.substitutions + found.deletions + found.insertions, -len(reading))
            for found, reading in zip(counts, readings, strict=True)
        )
        errors, words = errors + fewest, words - length
    assert wer(score(*files)) == pytest.approx(errors / words)
