"""LibriSpeech's two test sets, from the copy that the Open ASR Leaderboard keeps."""

from earmark.benchmarks.base import Suite
from earmark.benchmarks.recognition.speech_set import SpeechSet, in_name

CLEAN, OTHER = (
    SpeechSet(
        name=f"librispeech/test-{part}",
        summary=f"{size:,} utterances of English audiobooks, by {readers} readers",
        data=f"hub:hf-audio/open-asr-leaderboard,config=librispeech,split=test.{part}",
        language="en",
        called=f"test {part}",
        size=size,
        cluster=in_name(r"(\d+)-\d+-\d+[^/]*$"),
        unpacked=f"test-{part}",
        lower_case=True,
    )
    for part, size, readers in (("clean", 2620, "easier"), ("other", 2939, "harder"))
)

BENCHMARKS = (CLEAN.benchmark(), OTHER.benchmark())
SUITES = (Suite("librispeech", (CLEAN.name, OTHER.name)),)
