"""WenetSpeech's two test sets of Mandarin."""

from earmark.benchmarks.base import Suite
from earmark.benchmarks.recognition.speech_set import SpeechSet, in_name

BENCHMARKS = tuple(
    SpeechSet(
        name=f"wenetspeech/test-{part}",
        summary=f"{size:,} utterances of Mandarin from {origin}",
        data=f"hub:lmms-lab-audio/WenetSpeech,split=test_{part}",
        language="zh",
        called=f"(test|wenet ?speech) {part}",
        size=size,
        id_column="utt_id",
        cluster=in_name(r"([^/]+)_S\d+[^/]*$"),  # the recording, since speakers are not named
        unpacked=f"test_{part}",
    ).benchmark()
    for part, origin, size in (("net", "videos and podcasts", 24774), ("meeting", "meetings", 8370))
)
SUITES = (Suite("wenetspeech", [each.name for each in BENCHMARKS]),)
