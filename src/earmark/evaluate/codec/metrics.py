"""Which reconstruction metrics a run takes, and the models that some of them need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import TypeVar

from earmark.benchmarks.audiocodecbench.corpus import Corpus
from earmark.benchmarks.audiocodecbench.rules import OTHER_METRICS
from earmark.errors import EarmarkError, InputError, StoppedError
from earmark.evaluate.codec.options import METRICS, OFFERED_METRICS, CodecOptions
from earmark.extras import require
from earmark.models.speakers import SpeakerModel, open_speaker_model
from earmark.models.system import System, open_recogniser
from earmark.scoring.own_metrics import OF_CODECS, OwnMetric, open_metric
from earmark.scoring.signals import SIGNAL_METRICS
from earmark.types import Item

LEFT_OUT = "Left out: "

_DEFAULT_ASR = "hf:openai/whisper-base"
# SpeechBrain is in no extra, since its torchaudio must be the build that is made for the user's torch.
_STAND_IN_FOR_ECAPA = "hf:microsoft/wavlm-base-plus-sv"
_TO_GET_ECAPA = "For the paper's model, ECAPA, install speechbrain and the torchaudio made for your torch."
_ERROR_RATES = ("wer", "cer")

_Opened = TypeVar("_Opened")


@dataclass
class MetricSet:
    metrics: list[str] = field(default_factory=list)
    own: Sequence[OwnMetric] = ()
    """The users' functions among them."""
    asr: System | None = None
    speaker_model: SpeakerModel | None = None
    notes: list[str] = field(default_factory=list)

    def leave_out(self, metrics: Sequence[str], reason: str) -> None:
        self.metrics = [metric for metric in self.metrics if metric not in metrics]
        self.notes.append(f"{LEFT_OUT}{', '.join(metrics)}. {reason}")

    def open_for(
        self, metrics: Sequence[str], opener: Callable[[], _Opened], *, required: bool
    ) -> _Opened | None:
        """What some metrics need, if any of them is in the set. If it cannot be had, they are left out."""
        if not (wanted := [metric for metric in metrics if metric in self.metrics]):
            return None
        try:
            return opener()
        except EarmarkError as error:
            if required:
                raise
            self.leave_out(wanted, " ".join(str(error).split()))
            return None


def open_own_metrics(options: CodecOptions) -> list[OwnMetric]:
    """All of `--metrics` that is not built in, opened once for all runs of a command."""
    given = (each for each in options.chosen_metrics if each not in OFFERED_METRICS)
    own = [open_metric(each, OF_CODECS, OFFERED_METRICS) for each in given]
    names = [*OTHER_METRICS, *(metric.name for metric in own)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"--metrics: a codec's run cannot have two metrics called {twice[0]}, counting Earmark's own. "
            "Add ,name=OTHER to yours."
        )
    return own


def choose_metrics(
    corpus: Corpus, items: Sequence[Item], own: Sequence[OwnMetric], options: CodecOptions
) -> MetricSet:
    """A metric that the user asked for must be possible. Of the default ones, any that is not is left out."""
    chosen = options.chosen_metrics
    has_transcripts = any(item.references for item in items)
    is_speech = corpus.domain == "speech" or (
        corpus.domain is None and (has_transcripts or "speaker" in items[0].tags)
    )
    if chosen:
        own_names = (metric.name for metric in own)
        names = [str(each) if each in OFFERED_METRICS else next(own_names) for each in chosen]
        found = MetricSet([name for name in names if name in METRICS or name not in OFFERED_METRICS], own)
    else:
        has_voices = is_speech or options.speaker_model is not None
        found = _default_metrics(corpus, has_transcripts=has_transcripts, has_voices=has_voices)

    for name, signal in SIGNAL_METRICS.items():
        if signal.extra is not None:
            check = partial(require, signal.extra, *signal.modules, needed_for=f"The metric {name}")
            found.open_for([name], check, required=bool(chosen))

    if not has_transcripts and (rates := [metric for metric in _ERROR_RATES if metric in chosen]):
        if len(rates) == len(chosen):
            raise InputError(
                f"--metrics: {corpus.name} has no transcripts for {rates[0]}. Add a text column."
            )
        found.leave_out(rates, "The data has no transcripts.")
    elif not has_transcripts and options.asr and not chosen:
        found.notes.append("--asr was not used, as the data has no transcripts.")

    open_asr = partial(open_recogniser, options.asr or _DEFAULT_ASR)
    found.asr = found.open_for(_ERROR_RATES, open_asr, required=bool(chosen or options.asr))
    voices = found.speaker_model = found.open_for(
        ["speaker_similarity"],
        partial(open_voices, options.speaker_model),
        required=bool(chosen or options.speaker_model),
    )

    if found.asr:
        found.notes.append(f"Transcripts: by {found.asr.label}.")
    if voices:
        stands_in = options.speaker_model is None and voices.identity["scheme"] != "ecapa"
        note = f"Speaker similarity: by {voices.label}."
        found.notes.append(f"{note} {_TO_GET_ECAPA}" if stands_in else note)
    if not is_speech and {"pesq", "stoi"} & {*found.metrics}:
        found.notes.append("PESQ and STOI were designed for speech; on other sound, read them with care.")
    return found


def _default_metrics(corpus: Corpus, *, has_transcripts: bool, has_voices: bool) -> MetricSet:
    unwanted, notes = [name for name, signal in SIGNAL_METRICS.items() if not signal.by_default], []
    if not has_transcripts:
        unwanted += _ERROR_RATES
    if not has_voices:
        unwanted.append("speaker_similarity")
        if corpus.domain is None:
            notes.append(
                "If this is speech, --metrics can add speaker_similarity, "
                "and a table with transcripts adds wer."
            )
    return MetricSet([metric for metric in METRICS if metric not in unwanted], notes=notes)


def open_voices(spec: str | None) -> SpeakerModel:
    """By default ECAPA where its library is installed, and otherwise a model that transformers can run."""
    if spec is not None or find_spec("speechbrain"):
        return open_speaker_model(spec)
    try:
        return open_speaker_model(_STAND_IN_FOR_ECAPA)
    except (InputError, StoppedError) as error:
        raise type(error)(f"{str(error).rstrip('.')}. --speaker-model names another model.") from error
