"""How metrics and their numbers are written, alike in notes, tables, plots and pages."""

import re
from typing import NamedTuple

from earmark.scoring.rules import PlainName


class _Notation(NamedTuple):
    name: str
    """As papers write it."""
    places: int | None = None
    """For a metric that is no percentage."""
    unit: str = ""


_NOTATIONS = {
    "accuracy": _Notation("Accuracy"),
    "exact_match": _Notation("Exact match"),
    "quasi_exact_match": _Notation("Quasi-exact match"),
    "prefix_exact_match": _Notation("Prefix exact match"),
    "quasi_prefix_exact_match": _Notation("Quasi-prefix exact match"),
    "precision": _Notation("Precision"),
    "recall": _Notation("Recall"),
    "f1": _Notation("F1"),
    "bleu": _Notation("BLEU", 1),
    "instruction_following": _Notation("Instruction following"),
    "prompt_strict": _Notation("Strict, by prompt"),
    "prompt_loose": _Notation("Loose, by prompt"),
    "instruction_strict": _Notation("Strict, by instruction"),
    "instruction_loose": _Notation("Loose, by instruction"),
    "overall": _Notation("Overall"),
    "mean_win_rate": _Notation("Mean win rate", 3),
    # Judges
    "judge_score": _Notation("Judge score", 2),
    "judge_accuracy": _Notation("Judged accuracy"),
    "reference_score": _Notation("Reference score", 2),
    "order_effect": _Notation("Order effect", 2),
    "win_rate": _Notation("Win rate"),
    "refusal_rate": _Notation("Refusal rate"),
    # Transcripts and speech
    "wer": _Notation("WER"),
    "cer": _Notation("CER"),
    "substitution_rate": _Notation("Substitutions"),
    "deletion_rate": _Notation("Deletions"),
    "insertion_rate": _Notation("Insertions"),
    "hallucination_rate": _Notation("Hallucination rate"),
    "keyword_recall": _Notation("Keyword recall"),
    "real_time_factor": _Notation("RTF", 3),
    "speech_text_wer": _Notation("Speech–text WER"),
    "first_audio_s": _Notation("Time to first audio", 2, "s"),
    # Signals
    "pesq": _Notation("PESQ", 2),
    "stoi": _Notation("STOI", 3),
    "visqol": _Notation("ViSQOL", 2),
    "si_snr": _Notation("SI-SNR", 1, "dB"),
    "mcd": _Notation("MCD", 2, "dB"),
    "mel_distance": _Notation("Mel distance", 2),
    "stft_distance": _Notation("STFT distance", 2),
    "speaker_similarity": _Notation("Speaker similarity", 3),
    "dnsmos": _Notation("DNSMOS", 2),
    "dnsmos_sig": _Notation("DNSMOS SIG", 2),
    "dnsmos_bak": _Notation("DNSMOS BAK", 2),
    "dnsmos_p808": _Notation("DNSMOS P.808", 2),
    "delay_ms": _Notation("Delay", 1, "ms"),
    "bit_rate_kbps": _Notation("Bit rate", 2, "kbps"),
    "wer_original": _Notation("WER of the original"),
    "cer_original": _Notation("CER of the original"),
    # Tokens and probes
    "id_match": _Notation("ID match"),
    "codebook_use": _Notation("Codebook use"),
    "codebook_entropy_bits": _Notation("Codebook entropy", 2, "bits"),
    "perplexity": _Notation("Perplexity", 1),
    "raw_perplexity": _Notation("Raw perplexity", 1),
    "unigram_perplexity": _Notation("Unigram perplexity", 1),
    "bits_per_second": _Notation("Cross-entropy", 0, "bit/s"),
    "unigram_bits_per_second": _Notation("Unigram cross-entropy", 0, "bit/s"),
    "macro_f1": _Notation("Macro-F1"),
    "roc_auc": _Notation("ROC-AUC", 3),
    "average_precision": _Notation("Average precision", 3),
    "r2": _Notation("R²", 3),
    "probe_wer": _Notation("Probe WER"),
    "probe_cer": _Notation("Probe CER"),
}

# Two describe the judge, and a delay is neither good nor bad: it can be negative.
_UNRANKED = ("order_effect", "reference_score", "delay_ms")

PARTS_OF_WER = ("substitution_rate", "deletion_rate", "insertion_rate")


def _notation(metric: str) -> _Notation:
    """A user's metric keeps the name that they gave it."""
    if isinstance(metric, PlainName):
        return _Notation(metric, 3)
    return _NOTATIONS.get(metric) or _Notation(metric)


def metric_name(metric: str) -> str:
    return _notation(metric).name


def name_in_sentence(metric: str) -> str:
    """Without a capital, unless it is an abbreviation or a user's own."""
    name = metric_name(metric)
    return re.sub(r"^[A-Z][a-z]+\b", lambda word: word[0].lower(), name) if name != metric else name


def is_percentage(metric: str) -> bool:
    return _notation(metric).places is None


def heading(metric: str, higher_is_better: bool | None, rule: str = "") -> str:
    """For a column or an axis, such as `WER, official (%) ↓`. With no direction it has no arrow."""
    name, _, unit = _notation(metric)
    unit = "%" if is_percentage(metric) else unit
    parts = f"{name}, {rule}" if rule else name, unit and f"({unit})", arrow(metric, higher_is_better)
    return " ".join(filter(None, parts))


def name_before_value(metric: str) -> str:
    """With its unit, unless `format_value` writes that."""
    return metric_name(metric) if is_percentage(metric) else heading(metric, None)


def arrow(metric: str, higher_is_better: bool | None) -> str:
    if higher_is_better is None or not is_ranked(metric):
        return ""
    return "↑" if higher_is_better else "↓"


def is_ranked(metric: str) -> bool:
    """Whether one system's value can be better than another's."""
    return isinstance(metric, PlainName) or metric not in _UNRANKED


def is_error_rate(metric: str) -> bool:
    return metric in PARTS_OF_WER or bool({"wer", "cer"} & {*metric.split("_")})


def format_value(metric: str, value: float | None, *, unit: bool = True, signed: bool = False) -> str:
    if value is None:
        return "n/a"
    sign = "+" if signed else ""
    if (places := _notation(metric).places) is not None:
        return f"{value:{sign}z.{places}f}"
    percent = f"{100 * value:{sign}z.{2 if is_error_rate(metric) else 1}f}"
    return f"{percent}%" if unit else percent


def format_interval(metric: str, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    return f"[{format_value(metric, low, unit=False)}, {format_value(metric, high, unit=False)}]"


def format_p(p: float | None) -> str:
    if p is None:
        return "n/a"
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def state_p(p: float) -> str:
    """For a sentence."""
    return "p < 0.001" if p < 0.001 else f"p = {format_p(p)}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
