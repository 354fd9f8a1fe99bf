"""`hf:ID_OR_FOLDER`: a transformers model that runs in this process.

`model` is the adapter. Without torch, `checkpoint` finds the files and `families` tells what they hold. Then
`model` starts the family's engine (`speech`, `text` or `chat`), which gets its weights from `loading`.
`shortcuts` speeds Whisper up. `live` gives an engine a model that is in memory already.
"""

from earmark.models.hf.model import build

__all__ = ["build"]
