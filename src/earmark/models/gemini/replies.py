"""Reading a response. Blocks and truncation raise nothing in the SDK: they only leave fields empty."""

from google.genai import types

from earmark.errors import StoppedError, TransientError
from earmark.types import Finish, Reply

_CUT_SHORT = {"MAX_TOKENS", "CONTINUATION"}
_BLOCKED = {
    "SAFETY",
    "RECITATION",
    "PROHIBITED_CONTENT",
    "BLOCKLIST",
    "SPII",
    "LANGUAGE",
    "ESCALATION",
    "MODEL_ARMOR",
    "OTHER",
}
_NO_OUTCOME = {
    "FINISH_REASON_UNSPECIFIED",
    "MALFORMED_RESPONSE",
    "MALFORMED_FUNCTION_CALL",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "MISSING_THOUGHT_SIGNATURE",
}


def read_reply(response: types.GenerateContentResponse) -> Reply:
    usage = _usage(response.usage_metadata) if response.usage_metadata else {}
    details = {"model": response.model_version} if response.model_version else {}
    if response.prompt_feedback and (block := response.prompt_feedback.block_reason):
        return Reply("", "refused", usage, {**details, "block_reason": block.value})
    candidate = response.candidates[0] if response.candidates else types.Candidate()
    parts = (candidate.content and candidate.content.parts) or []
    text = "".join(part.text for part in parts if part.text and not part.thought)
    reason = (candidate.finish_reason or types.FinishReason.FINISH_REASON_UNSPECIFIED).value
    finish = _finish(reason, text)
    return Reply(text, finish, usage, {**details, "block_reason": reason} if finish == "refused" else details)


def _finish(reason: str, text: str) -> Finish:
    if reason == "PUP_LIMITED_DISABLED":
        raise StoppedError("Gemini has limited this account under its Prohibited Use Policy. Contact Google.")
    if reason in _CUT_SHORT:  # even with no text, since thinking counts against the limit
        return "length"
    if reason in _BLOCKED:
        return "refused"
    if text or reason == "STOP":
        return "stop"
    if reason in _NO_OUTCOME:
        raise TransientError(f"Gemini gave neither an answer nor a block ({reason}).")
    return "refused"  # new kinds of block appear often


def _usage(usage: types.GenerateContentResponseUsageMetadata) -> dict[str, int]:
    by_modality = {detail.modality: detail.token_count for detail in usage.prompt_tokens_details or ()}
    counts = {
        "input_tokens": (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0),
        "output_tokens": (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0),
        "audio_tokens": by_modality.get(types.MediaModality.AUDIO),
        "reasoning_tokens": usage.thoughts_token_count,
    }
    return {name: count for name, count in counts.items() if count is not None}
