"""Codecs and encoders that transformers runs. torch and transformers are imported only by `load`."""

from earmark.codecs.hf.presets import build

__all__ = ["build"]
