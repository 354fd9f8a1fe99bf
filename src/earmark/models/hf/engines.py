"""Which engine runs which kind of model."""

from earmark.models.hf.chat import ChatEngine
from earmark.models.hf.engine import Engine
from earmark.models.hf.plan import Plan
from earmark.models.hf.quiet import quiet
from earmark.models.hf.speech import CtcEngine, Seq2SeqSpeechEngine
from earmark.models.hf.text import TextEngine
from earmark.models.hf.whisper import WhisperEngine

_ENGINES: dict[str, type[Engine]] = {
    "whisper": WhisperEngine,
    "seq2seq_asr": Seq2SeqSpeechEngine,
    "ctc": CtcEngine,
    "text": TextEngine,
    "chat": ChatEngine,
}


def start_engine(plan: Plan) -> Engine:
    with quiet():
        return _ENGINES[plan.family.kind](plan)
