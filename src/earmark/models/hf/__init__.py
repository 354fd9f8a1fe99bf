"""The `hf:` back end: a transformers model that runs in this process."""

from earmark.models.hf.model import build

__all__ = ["build"]
