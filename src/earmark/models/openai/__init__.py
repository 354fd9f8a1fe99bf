"""`openai:NAME[@URL]`: OpenAI, or any server that speaks its protocol."""

from earmark.models.hosted.endpoint import Vendor, read_endpoint
from earmark.models.openai.chat import ChatModel
from earmark.models.openai.transcription import TranscriptionModel
from earmark.spec import Spec
from earmark.types import ServedModel

_OPENAI = Vendor("https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")


def build(spec: Spec) -> ServedModel:
    endpoint = read_endpoint(spec, _OPENAI)
    if spec.choice("api", ("chat", "transcribe")) == "transcribe":
        return TranscriptionModel(spec.name, endpoint)
    return ChatModel(spec, endpoint)
