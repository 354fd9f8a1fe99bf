"""Emotion and sarcasm in lines from television."""

from collections.abc import Iterator

from earmark.benchmarks.ahelm.files import Files
from earmark.benchmarks.ahelm.methods import MULTIPLE_CHOICE, labelling, yes_or_no
from earmark.benchmarks.ahelm.rows import rows_of, truth_of
from earmark.benchmarks.ahelm.scenario import Scenario, Subsets
from earmark.types import Item

MELD_URL = (
    "https://raw.githubusercontent.com/declare-lab/MELD/"
    "2d2011b409d3ca2d7e94460cd007d434b1d0a102/data/MELD/test_sent_emo.csv"
)
MUSTARD_URL = "https://raw.githubusercontent.com/soujanyaporia/MUStARD/master/data/sarcasm_data.json"

_EMOTIONS = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")


def _read_meld(files: Files, _: Subsets) -> Iterator[Item]:
    rows = rows_of(files.web_file(MELD_URL), "Sr No.", "Emotion", "Dialogue_ID", "Utterance_ID")
    recordings = files.hub_archive("zrr1999/MELD_Text_Audio", "archive/audios_test.tgz")
    for row in rows:
        clip = recordings.clip(f"dia{row.text('Dialogue_ID')}_utt{row.text('Utterance_ID')}.flac")
        emotion, speaker = row.text("Emotion"), row.text("Speaker") or None
        yield Item(f"id{row.text('Sr No.')}", (clip,), _EMOTIONS, (emotion,), {"emotion": emotion}, speaker)


def _read_mustard(files: Files, _: Subsets) -> Iterator[Item]:
    rows = rows_of(files.web_file(MUSTARD_URL), "id", "sarcasm")
    videos = files.hub_archive("MichiganNLP/MUStARD", "mmsd_raw_data.zip")
    for row in rows:
        yield yes_or_no(
            "What came before:",
            videos.clip(f"context_final/{row.text('id')}_c.mp4"),
            "The line:",
            videos.clip(f"utterances_final/{row.text('id')}.mp4"),
            "In the light of what came before, is the line sarcastic?",
            yes=truth_of(row, "sarcasm"),
            cluster=row.text("speaker") or None,
        )


MELD = Scenario(
    name="meld_audio",
    summary="name the speaker's emotion, one of seven",
    method=labelling("Which emotion does the speaker show?"),
    max_tokens=5,
    read=_read_meld,
    item_tags={"emotion": _EMOTIONS},
    language="en",
)
MUSTARD = Scenario(
    name="mustard",
    summary="say whether a line is sarcastic, given what came before",
    method=MULTIPLE_CHOICE,
    max_tokens=1,
    read=_read_mustard,
    language="en",
)
