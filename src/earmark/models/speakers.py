"""Models that turn speech into a vector, whose cosine with another tells how alike two voices are."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earmark.digest import digest
from earmark.errors import InputError, ItemError, StoppedError
from earmark.extras import require
from earmark.models.devices import choose_device
from earmark.plugins import find_file, raising, stop_on_error, use_neighbours_of
from earmark.provenance import Files, Provenance
from earmark.redaction import remember_options
from earmark.spec import Spec, parse_spec
from earmark.types import Accepts, Audio

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from earmark.models.hf.checkpoint import Checkpoint


RATE_HZ = 16_000
ECAPA = "speechbrain/spkrec-ecapa-voxceleb"

_ECAPA_WEIGHTS = "embedding_model.ckpt"

Embed = Callable[[Audio], Any]


@dataclass
class SpeakerModel:
    label: str
    identity: Mapping[str, Any]
    """As JSON values, all that decides the vectors."""
    _start: Callable[[], Embed] = field(repr=False)
    _file: Path | None = None
    files: Files = field(default_factory=Files)
    _embed: Embed | None = field(default=None, repr=False)

    @property
    def provenance(self) -> Provenance:
        return Provenance(self.label, digest(dict(self.identity)), self.files)

    def load(self) -> None:
        if self._file is not None:
            use_neighbours_of(self._file)
        self._loaded()

    def unload(self) -> None:
        self._embed = None
        gc.collect()

    def embed(self, audio: Audio) -> NDArray[np.float32]:
        """A vector of length 1 for speech at `RATE_HZ`, so that a dot product is a cosine."""
        import numpy as np

        if audio.rate_hz != RATE_HZ:
            raise ValueError(f"Speaker models take {RATE_HZ} Hz, not {audio.rate_hz}.")
        embed = self._loaded()
        with raising(ItemError, f"{self.label} cannot embed this clip of {audio.duration_s:.2f} s"):
            vector = np.asarray(embed(audio), np.float32).squeeze()
        if vector.ndim != 1:
            raise StoppedError(f"{self.label} returned an array of shape {vector.shape}. Return one vector.")
        length = np.linalg.norm(vector)
        if not 0 < length < np.inf:
            raise ItemError(f"{self.label} gave a zero or non-finite vector")
        return np.asarray(vector / length)

    def _loaded(self) -> Embed:
        if self._embed is None:
            with stop_on_error(f"{self.label} did not load"):
                self._embed = self._start()
        return self._embed


def open_speaker_model(spec: str | None) -> SpeakerModel:
    """ECAPA, or `ecapa:ID_OR_FOLDER`, `hf:ID_OR_FOLDER` or `python:FILE.py:NAME`. No weights are read yet."""
    parsed = parse_spec(spec or "ecapa")
    remember_options(parsed.options)
    openers = {"ecapa": _open_ecapa, "hf": _open_transformers, "python": _open_python}
    if parsed.scheme not in openers or not (parsed.target or parsed.scheme == "ecapa"):
        raise InputError(f'"{spec}" is not a speaker model. Use ecapa, hf:ID or python:FILE.py:NAME.')
    return openers[parsed.scheme](parsed)


def _open_ecapa(spec: Spec) -> SpeakerModel:
    from earmark.models.devices import read_device
    from earmark.models.hf.checkpoint import find_checkpoint

    device = read_device(spec)
    spec.reject_unread()
    if missing := [module for module in ("torch", "torchaudio", "speechbrain") if not find_spec(module)]:
        raise InputError(
            f"Speaker similarity by ECAPA needs {', '.join(missing)}. Run: pip install speechbrain "
            "(with the torchaudio that is made for your torch). Or name another speaker model, as hf:ID."
        )
    target = spec.target or ECAPA
    checkpoint = find_checkpoint(target, "hyperparams.yaml")
    identity = {"scheme": "ecapa", "model": checkpoint.identity()}
    return SpeakerModel(f"ecapa:{target}", identity, lambda: _start_ecapa(checkpoint, device))


def _start_ecapa(checkpoint: Checkpoint, device: str | None) -> Embed:
    """Built here, since SpeechBrain's own loader would run whatever the checkpoint's YAML names."""
    import torch
    from huggingface_hub import hf_hub_download
    from speechbrain.lobes.features import Fbank  # type: ignore[import-not-found, unused-ignore]
    from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN  # type: ignore[import-not-found, unused-ignore]

    weights = Path(checkpoint.source, _ECAPA_WEIGHTS)
    if checkpoint.commit:
        weights = Path(hf_hub_download(checkpoint.source, _ECAPA_WEIGHTS, revision=checkpoint.commit))
    device = choose_device("ecapa", device)
    filter_bank, network = Fbank(n_mels=80), ECAPA_TDNN(80, channels=[1024, 1024, 1024, 1024, 3072])
    network.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
    network.to(device).eval()

    @torch.inference_mode()
    def embed(audio: Audio) -> Any:
        features = filter_bank(torch.tensor(audio.samples)[None]).to(device)
        return network(features - features.mean(dim=1, keepdim=True)).cpu().numpy()

    return embed


def _open_transformers(spec: Spec) -> SpeakerModel:
    from earmark.models.devices import read_device
    from earmark.models.hf.checkpoint import MODEL_CONFIG, find_checkpoint

    require("local", "torch", "transformers", "accelerate", needed_for=str(spec))
    device = read_device(spec)
    spec.reject_unread()
    checkpoint = find_checkpoint(spec.target, MODEL_CONFIG)
    identity = {"scheme": "hf", "model": checkpoint.identity()}
    return SpeakerModel(str(spec), identity, lambda: _start_transformers(str(spec), checkpoint, device))


def _start_transformers(name: str, checkpoint: Checkpoint, device: str | None) -> Embed:
    """An x-vector model's embedding, or else the mean over time of an encoder's last layer."""
    import torch
    from transformers import AutoFeatureExtractor

    from earmark.models.hf.checkpoint import MODEL_CONFIG, LoadPlan
    from earmark.models.hf.families import Family
    from earmark.models.hf.loading import load_network, load_part, quiet

    architectures = checkpoint.read(MODEL_CONFIG).get("architectures") or ()
    is_xvector = any(architecture.endswith("ForXVector") for architecture in architectures)
    family = Family("ctc", "AutoModelForAudioXVector" if is_xvector else "AutoModel")
    plan = LoadPlan(
        name, family, Accepts(), checkpoint, None, device, "float32", None, trust_remote_code=False
    )
    with quiet():
        extractor, network = load_part(AutoFeatureExtractor, plan), load_network(plan)
    if extractor.sampling_rate != RATE_HZ:
        raise InputError(
            f"{name} takes {extractor.sampling_rate} Hz, but a speaker model must take {RATE_HZ}."
        )
    if network.config.is_encoder_decoder:
        network = network.get_encoder()
    # Whisper's extractor pads every clip to this many samples.
    padded_to = getattr(extractor, "n_samples", 1)

    @torch.inference_mode()
    def embed(audio: Audio) -> Any:
        inputs = extractor(audio.samples, sampling_rate=RATE_HZ, return_tensors="pt").to(network.device)
        if is_xvector:
            return network(**inputs).embeddings.cpu().numpy()
        states = network(**inputs).last_hidden_state[0]
        return states[: len(states) * len(audio.samples) // padded_to].mean(dim=0).cpu().numpy()

    return embed


def _open_python(spec: Spec) -> SpeakerModel:
    """NAME is a function from `Audio` to a vector, or a class whose instances are, built with the options."""
    found = find_file(spec).load()
    embed: Embed = found.target
    if not callable(embed):
        raise InputError(f"{spec}: {found.name} cannot be called with the audio.")
    identity = {"scheme": "python", **found.origin, "fingerprint": found.fingerprint}
    return SpeakerModel(str(spec), identity, lambda: embed, found.file, found.files)
