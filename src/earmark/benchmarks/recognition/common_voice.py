"""Common Voice 15, the release that model reports use. The bare name is the two languages that all print."""

from earmark.benchmarks.base import Suite
from earmark.benchmarks.recognition.speech_set import SpeechSet, in_column

BENCHMARKS = tuple(
    SpeechSet(
        name=f"common-voice/{language}",
        summary=f"{size:,} sentences of Common Voice 15, read by volunteers in {spoken}",
        data=f"hub:lmms-lab-audio/common_voice_15,config={locale},split=test",
        language=language,
        called=f"(common ?voice|cv) ?(15 )?(asr |test )?{language}",
        size=size,
        id_column="path",
        text_column="sentence",
        cluster=in_column("client_id"),
        group_by=("gender", "age"),
        unpacked=locale,
    ).benchmark()
    for language, locale, spoken, size in (
        ("en", "en", "English", 16386),
        ("zh", "zh-CN", "Mandarin", 10625),
        ("fr", "fr", "French", 16132),
    )
)
SUITES = (Suite("common-voice", ("common-voice/en", "common-voice/zh")),)
