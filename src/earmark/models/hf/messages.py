"""Turns one request into a processor's tensors, by way of the model's chat template."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import soundfile

from earmark.models.hf.clips import long_enough
from earmark.models.hf.families import Layout
from earmark.types import Audio, Frames, Request


def encode_request(processor: Any, request: Request, layout: Layout, switches: Mapping[str, Any]) -> Any:
    if layout == "audio_tags":
        return _encode_tags(processor, request, switches)
    if layout == "timeline" and on_timeline(request):
        return _encode_timeline(processor, request, switches)
    content: list[dict[str, Any]] = []
    for part in request.parts:
        if isinstance(part, Frames):
            content += [{"type": "image", "image": image} for image in _pictures(part)]
        elif isinstance(part, Audio) and layout == "wav_parts":
            content.append({"type": "audio", "base64": _base64_wav(part)})
        elif isinstance(part, Audio):
            content.append({"type": "audio", "audio": long_enough(part)})
        else:
            content.append({"type": "text", "text": part})
    # Voxtral always opens the reply, and forgets its other options when it is given a template's.
    options = {} if layout == "wav_parts" else {"add_generation_prompt": True, **switches}
    return processor.apply_chat_template(
        [_user_turn(content)], tokenize=True, return_dict=True, return_tensors="pt", **options
    )


def on_timeline(request: Request) -> bool:
    """A processor call has one frame rate, so several videos go as pictures and clips."""
    return len(request.frames) == 1


def sound_track(request: Request) -> Audio | None:
    """The clip that directly follows a video's frames."""
    for part, following in zip(request.parts, request.parts[1:], strict=False):
        if isinstance(part, Frames) and isinstance(following, Audio):
            return following
    return None


def _encode_timeline(processor: Any, request: Request, switches: Mapping[str, Any]) -> Any:
    (video,), track = request.frames, sound_track(request)
    content = []
    for part in request.parts:
        if isinstance(part, str):
            content.append({"type": "text", "text": part})
        elif part is not track:
            content.append({"type": "video" if part is video else "audio"})
    return processor(
        text=[_render(processor, content, switches)],
        videos=[video.images],
        audio=[long_enough(clip) for clip in request.audio] or None,
        load_audio_from_video=track is not None,
        audio_from_video_indices=[0 if clip is track else None for clip in request.audio],
        videos_kwargs={"fps": len(video.images) / video.duration_s, "do_sample_frames": False},
        return_tensors="pt",
    )


def _encode_tags(processor: Any, request: Request, switches: Mapping[str, Any]) -> Any:
    text = "".join(part if isinstance(part, str) else processor.audio_token for part in request.parts)
    return processor(
        text=[_render(processor.tokenizer, text, switches)],
        audio=[long_enough(clip) for clip in request.audio] or None,
        return_tensors="pt",
    )


def _render(template_owner: Any, content: object, switches: Mapping[str, Any]) -> Any:
    return template_owner.apply_chat_template(
        _user_turn(content), add_generation_prompt=True, tokenize=False, **switches
    )


def _user_turn(content: object) -> list[dict[str, Any]]:
    return [{"role": "user", "content": content}]


def _pictures(frames: Frames) -> list[Any]:
    from PIL import Image

    return [Image.fromarray(image) for image in frames.images]


def _base64_wav(audio: Audio) -> str:
    file = io.BytesIO()
    soundfile.write(file, audio.samples, audio.rate_hz, "FLOAT", format="WAV")
    return base64.b64encode(file.getvalue()).decode()
