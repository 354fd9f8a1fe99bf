"""A neural codec: audio to ids and back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from earmark.codecs.base import BaseCodec, pad_to_frames, samples_at, token_bits
from earmark.codecs.hf.weights import Weights
from earmark.errors import InputError, ItemError
from earmark.types import Audio, CodecTraits, Reconstruction, Tokens

if TYPE_CHECKING:
    from earmark.codecs.hf.runtime import Runtime


_DAC_RATIOS = (2, 4, 8, 8)  # transformers' default

_CODEBOOKS = 8
# Attention and recurrent layers take a window whole, and their memory grows with its length.
_WINDOW_S = 60


class NeuralCodec(BaseCodec):
    _runtime: "Runtime"
    _model: "Quantised"

    def __init__(self, weights: Weights, codebooks: int | None) -> None:
        config = weights.config
        if config.get("audio_channels", 1) != 1 or config.get("chunk_length_s") or config.get("normalize"):
            raise InputError(
                f"{weights.name} codes stereo or rescaled chunks, so its ids are not one stream. "
                "Use a mono checkpoint, or wrap this one as python:FILE.py:NAME."
            )
        self._weights, self._asked_codebooks = weights, codebooks
        self._rate_hz = int(config.get("sampling_rate") or config.get("sample_rate") or 0)
        if not self._rate_hz:
            raise InputError(f"{weights.name}: its config.json gives no sampling_rate. Add it.")
        self.traits = CodecTraits(self._rate_hz, tokens=True, embeddings=True)
        self.identity = {
            **weights.identity(),
            "codebooks": codebooks or _CODEBOOKS,
            **QUANTISED[weights.family].corrections(config),
        }

    def load(self) -> Mapping[str, Any]:
        from earmark.codecs.hf.convolutions import compute_in_pieces
        from earmark.codecs.hf.runtime import Runtime

        self._runtime = Runtime(self._weights)
        self._runtime.load_network()
        self._model = QUANTISED[self._weights.family](self._runtime.network)
        for name in self._model.convolutional:
            compute_in_pieces(self._runtime.network.get_submodule(name), self._rate_hz)
        most = self._model.most_codebooks
        self._codebooks = self._asked_codebooks or min(_CODEBOOKS, most)
        if self._codebooks > most:
            raise InputError(f"{self._weights.name}: codebooks must be at most {most}.")
        return {**self._runtime.describe(), "codebooks": self._codebooks}

    def unload(self) -> None:
        if hasattr(self, "_model"):
            del self._model
            self._runtime.close()

    def reconstruct(self, audio: Audio, name: str = "") -> Reconstruction:
        pieces, count = [], 0
        with self._runtime.inference():
            for window in self._windows(audio):
                ids = self._encode(window)
                piece = self._model.decode(ids).flatten().cpu().numpy()
                # A decoder that falls a few samples short would shift every later window.
                length = ids.shape[-1] * self._model.frame_samples
                pieces.append(np.pad(piece[:length], (0, max(0, length - len(piece)))))
                count += ids.numel()
        samples = np.concatenate(pieces)
        if not np.isfinite(samples).all():
            raise ItemError(f"{self._weights.name} gave NaN or infinite samples for this clip")
        return Reconstruction(Audio(samples, self._rate_hz), token_bits(count, self._codebook_size))

    def tokenize(self, audio: Audio) -> Tokens:
        ids = self._by_frame(audio, self._encode).astype(np.int32)
        return Tokens(ids, self._codebook_size, self._rate_hz / self._model.frame_samples)

    def embed(self, audio: Audio, *, quantised: bool = True) -> NDArray[np.float32]:
        if quantised:
            return self._by_frame(audio, lambda window: self._model.look_up(self._encode(window)))
        return self._by_frame(audio, self._model.unquantised)

    @property
    def _codebook_size(self) -> int:
        return int(self._model.config.codebook_size)

    def _encode(self, window: Any) -> Any:
        return self._model.encode(window, self._codebooks)

    def _by_frame(self, audio: Audio, compute: Callable[[Any], Any]) -> NDArray[Any]:
        with self._runtime.inference():
            pieces = [compute(window)[0].T.cpu().numpy() for window in self._windows(audio)]
        return np.ascontiguousarray(np.concatenate(pieces))

    def _windows(self, audio: Audio) -> list[Any]:
        samples, frame_samples = samples_at(audio, self._rate_hz), self._model.frame_samples
        if self._model.drops_partial_frame:
            samples = pad_to_frames(samples, frame_samples)
        window_samples = _WINDOW_S * self._rate_hz // frame_samples * frame_samples
        windows = np.split(samples, range(window_samples, len(samples), window_samples))
        return [self._runtime.tensor(window[None, None]) for window in windows]


class Quantised(ABC):
    """One way to call each family of neural codec.

    Waveforms are (1, 1, samples), ids (1, codebooks, frames) and vectors (1, width, frames). Each later
    codebook refines the earlier ones, so the first few of a longer code are the ids of a lower bit rate.
    """

    drops_partial_frame = False
    convolutional: tuple[str, ...] = ()
    """The parts of the network that lead from samples to frames, or back, by convolutions alone."""

    def __init__(self, network: Any) -> None:
        self.network, self.config = network, network.config

    @staticmethod
    def corrections(config: Mapping[str, Any]) -> dict[str, Any]:
        """The right values of any settings that this config.json has wrong. They enter the identity."""
        return {}

    @property
    def frame_samples(self) -> int:
        return int(self.config.hop_length)

    @property
    def most_codebooks(self) -> int:
        return int(self.config.num_quantizers)

    @abstractmethod
    def encode(self, waveform: Any, codebooks: int) -> Any: ...

    def decode(self, ids: Any) -> Any:
        return self.network.decode(audio_codes=ids).audio_values

    def unquantised(self, waveform: Any) -> Any:
        return self.network.encoder(waveform)

    @abstractmethod
    def look_up(self, ids: Any) -> Any: ...


class _ByBandwidth(Quantised):
    """Takes one of a few bandwidths in place of a number of codebooks."""

    def bandwidth(self, codebooks: int) -> float:
        kbit_per_s = codebooks * self.config.frame_rate * math.log2(self.config.codebook_size) / 1000
        offered: list[float] = self.config.target_bandwidths
        return min((bandwidth for bandwidth in offered if bandwidth >= kbit_per_s), default=max(offered))

    def look_up(self, ids: Any) -> Any:
        return self.network.quantizer.decode(ids.transpose(0, 1))


class _Encodec(_ByBandwidth):
    def encode(self, waveform: Any, codebooks: int) -> Any:
        return self.network.encode(waveform, bandwidth=self.bandwidth(codebooks)).audio_codes[
            0, :, :codebooks
        ]

    def decode(self, ids: Any) -> Any:
        return self.network.decode(ids[None], audio_scales=[None]).audio_values


class _Xcodec(_ByBandwidth):
    drops_partial_frame = True
    convolutional = ("acoustic_encoder", "acoustic_decoder")

    def encode(self, waveform: Any, codebooks: int) -> Any:
        return self.network.encode(waveform, bandwidth=self.bandwidth(codebooks)).audio_codes[:, :codebooks]

    def unquantised(self, waveform: Any) -> Any:
        """No method returns the fused acoustic and semantic features, so they are caught on their way."""
        fused = []
        with self.network.fc.register_forward_hook(lambda _layer, _input, output: fused.append(output)):
            self.encode(waveform, 1)
        return fused[0].transpose(1, 2)


class _Dac(Quantised):
    drops_partial_frame = True
    convolutional = ("encoder", "decoder")

    @staticmethod
    def corrections(config: Mapping[str, Any]) -> dict[str, Any]:
        hop_length = math.prod(config.get("downsampling_ratios", _DAC_RATIOS))
        return {} if config.get("hop_length", hop_length) == hop_length else {"hop_length": hop_length}

    @property
    def frame_samples(self) -> int:
        """Not `hop_length`: the network ignores it, and converted checkpoints kept the default of 512."""
        return int(math.prod(self.config.downsampling_ratios))

    @property
    def most_codebooks(self) -> int:
        return int(self.config.n_codebooks)

    def encode(self, waveform: Any, codebooks: int) -> Any:
        return self.network.encode(waveform, n_quantizers=codebooks).audio_codes

    def look_up(self, ids: Any) -> Any:
        return self.network.quantizer.from_codes(ids)[0]


class _Mimi(Quantised):
    convolutional = ("encoder.encoder_seanet", "decoder.decoder_seanet")

    @property
    def frame_samples(self) -> int:
        return int(self.config.frame_size)

    def encode(self, waveform: Any, codebooks: int) -> Any:
        return self.network.encode(waveform, num_quantizers=codebooks).audio_codes

    def unquantised(self, waveform: Any) -> Any:
        return self.network.encoder(waveform).latents

    def look_up(self, ids: Any) -> Any:
        return self.network.quantizer.decode(ids)


class _WavTokenizer(Quantised):
    @property
    def most_codebooks(self) -> int:
        return 1

    def encode(self, waveform: Any, codebooks: int) -> Any:
        return self.network.encode(waveform).audio_codes

    def unquantised(self, waveform: Any) -> Any:
        return self.network.encoder_model.encoder(waveform)

    def look_up(self, ids: Any) -> Any:
        return self.network.encoder_model.quantizer.decode(ids[:, 0])


# Keyed by the `model_type` of config.json.
QUANTISED: dict[str, type[Quantised]] = {
    "encodec": _Encodec,
    "dac": _Dac,
    "mimi": _Mimi,
    "xcodec": _Xcodec,
    "wavtokenizer": _WavTokenizer,
}
