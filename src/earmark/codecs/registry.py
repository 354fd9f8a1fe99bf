"""From a CODEC string, or a live object, to a codec."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points

from earmark.codecs.base import read_stated_bit_rate
from earmark.codecs.python import adapt_live, build_registered
from earmark.digest import digest
from earmark.errors import InputError, concerning
from earmark.provenance import Provenance, files_of
from earmark.redaction import remember_environment, remember_options, without_secrets
from earmark.spec import Spec, expand_list, parse_spec
from earmark.types import Codec

CODEC_FORMS = {
    "opus:6k": "Opus, from 6k to 256k",
    "mp3:32k": "MP3, from 8k to 320k",
    "aac:24k": "AAC-LC, from 8k to 288k",
    "g722": "G.722 at 64k",
    "codec2:3200": "Codec2, from 700 to 3200; needs the ffmpeg program",
    "speex": "Speex; needs the ffmpeg program",
    "gsm": "GSM full rate; needs the ffmpeg program",
    "encodec:6k": "EnCodec at 24 kHz, from 1.5k to 24k",
    "dac": "the Descript Audio Codec at 24 kHz",
    "mimi": "Mimi",
    "xcodec": "X-Codec for general audio",
    "wavtokenizer": "WavTokenizer at 40 tokens a second",
    "hf:ID_OR_FOLDER": "a transformers codec, or an encoder: HuBERT, wav2vec2, WavLM, Whisper, Qwen2-Audio",
    "units:ID_OR_FOLDER": "k-means units of such an encoder",
    "lyra:FOLDER": "Lyra V2, from a folder of its weights",
    "files:FOLDER": "reconstructions made elsewhere",
    "python:FILE.py:NAME": "your own function or class",
}
_MODULES = {
    **dict.fromkeys(("opus", "mp3", "aac", "g722"), "pyav"),
    **dict.fromkeys(("codec2", "speex", "gsm"), "ffmpeg"),
    **dict.fromkeys(("encodec", "dac", "mimi", "xcodec", "wavtokenizer", "hf"), "hf"),
    **{scheme: scheme for scheme in ("units", "lyra", "files", "python")},
}
_NAMED_BY_PATH = ("hf", "units", "lyra", "files", "python")
_NOT_IN_LABELS = ("size", "device", "series", "stated_bit_rate")
_WITHIN_A_SERIES = (*_NOT_IN_LABELS, "name", "bit_rate", "codebooks", "quality")


@dataclass(frozen=True)
class OpenedCodec:
    label: str
    spec: str
    """What opens this codec again, less any secret option; for a live object, only its name."""
    size: str | None
    codec: Codec
    provenance: Provenance
    stated_bit_rate: int | None = None
    """In bit/s, in place of what the codec reports."""


class _CodecSpec(Spec):
    def __str__(self) -> str:
        """Unlike a model, a codec may be a scheme alone."""
        return super().__str__() if self.target else self.scheme


def open_codecs(given: Iterable[object]) -> list[OpenedCodec]:
    """Each is a live object, a CODEC, or a list of CODECs such as `opus:6k,12k,mp3:32k`."""
    opened = []
    for each in given:
        with concerning(each):
            opened += [open_codec(codec) for codec in (_listed(each) if isinstance(each, str) else [each])]
    return opened


def _listed(text: str) -> Iterator[str]:
    """A path or an option's value may hold commas, so one parts codecs only before a scheme or in rates."""
    schemes = "|".join(map(re.escape, [*_MODULES, *entry_points(group="earmark.codecs").names]))
    for part in re.split(rf",\s*(?=(?:{schemes})\s*(?:[:,]|$))", text.strip(" ,")):
        scheme, _, target = part.partition(":")
        yield from expand_list(part) if target[:1].isdigit() and scheme not in _NAMED_BY_PATH else [part]


def open_codec(codec: str | object) -> OpenedCodec:
    """Build a codec from a CODEC string or a live object. No weights load."""
    remember_environment()
    if not isinstance(codec, str):
        label, adapter = adapt_live(codec)
        return OpenedCodec(label, label, None, adapter, _provenance(label, adapter, ""))
    parsed = parse_spec(codec)
    spec = _CodecSpec(parsed.scheme, parsed.target, parsed.options)
    remember_options(spec.options)
    # These are read first, so that a user's class gets only the options that are left.
    name, size = spec.text("name"), spec.text("size")
    stated_bit_rate = read_stated_bit_rate(spec)
    spec.text("series")  # `series_of` finds it in the stored spec
    adapter = _build(spec)
    spec.reject_unread()
    options = without_secrets(spec.options)
    # Two settings of one codec often share a table, so the label keeps what tells them apart.
    settings = {key: value for key, value in options.items() if key not in _NOT_IN_LABELS}
    label = name or _written(spec, settings)
    provenance = _provenance(label, adapter, spec.target)
    return OpenedCodec(label, _written(spec, options), size, adapter, provenance, stated_bit_rate)


def series_of(spec: str) -> str:
    """The curve that a codec's run lies on, from its stored spec: the codec, whatever its bit rate."""
    parsed = parse_spec(spec)
    if chosen := parsed.text("series"):
        return chosen
    is_rate = parsed.target[:1].isdigit() and parsed.scheme not in _NAMED_BY_PATH
    codec = _CodecSpec(parsed.scheme, "" if is_rate else parsed.target)
    if parsed.scheme == "python" or parsed.scheme not in _MODULES:  # any option may be what sets its rate
        return str(codec)
    return _written(codec, {k: value for k, value in parsed.options.items() if k not in _WITHIN_A_SERIES})


def _provenance(label: str, codec: Codec, target: str) -> Provenance:
    return Provenance(label, digest(dict(codec.identity)), files_of(codec, [target]))


def _written(spec: Spec, options: dict[str, str]) -> str:
    return ",".join([str(spec), *(f"{option}={value}" for option, value in options.items())])


def _build(spec: Spec) -> Codec:
    if spec.scheme in _MODULES:
        codec: Codec = import_module(f"earmark.codecs.{_MODULES[spec.scheme]}").build(spec)
        return codec
    registered = entry_points(group="earmark.codecs")
    if spec.scheme not in registered.names:
        forms = ", ".join([*CODEC_FORMS, *sorted(registered.names)])
        raise InputError(f'"{spec.scheme}" names no codec. Write one such as: {forms}.')
    return build_registered(spec, registered[spec.scheme])
