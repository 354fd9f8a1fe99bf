"""All that needs the network: the peers, each in an environment of its own, and a model's weights."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import program


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]
    unwanted: tuple[str, ...] = ()

    def executable(self, work: Path, name: str = "python") -> Path:
        return work / "peers" / self.name / "bin" / name

    def fetch(self, work: Path) -> None:
        folder = work / "peers" / self.name
        stamp, wanted = folder / "installed.txt", " ".join(self.requirements)
        if stamp.is_file() and stamp.read_text() == wanted:
            return
        print(f"Installing {self.name} in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        pip = [self.executable(work), "-m", "pip", "--quiet"]
        subprocess.run([*pip, "install", *self.requirements], check=True, stdout=sys.stderr)
        if self.unwanted:
            subprocess.run([*pip, "uninstall", "--yes", *self.unwanted], check=True, stdout=sys.stderr)
        stamp.write_text(wanted)


@dataclass(frozen=True)
class Weights:
    hub_id: str

    def fetch(self, work: Path) -> None:
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        if not isinstance(try_to_load_from_cache(self.hub_id, "model.safetensors"), str):
            snapshot_download(self.hub_id, allow_patterns=["*.json", "*.txt", "model.safetensors"])


@dataclass(frozen=True)
class Converted:
    """A Whisper checkpoint as faster-whisper reads it, so that both sides have the same weights."""

    weights: Weights

    def folder(self, work: Path) -> Path:
        return work / "converted" / self.weights.hub_id

    def fetch(self, work: Path) -> None:
        FASTER_WHISPER.fetch(work)
        self.weights.fetch(work)
        if not (self.folder(work) / "preprocessor_config.json").is_file():  # the last file to be written
            (packages,) = FASTER_WHISPER.executable(work).parents[1].glob("lib/*/site-packages")
            command = [*program("convert_whisper"), packages, self.weights.hub_id, self.folder(work)]
            subprocess.run(command, check=True, stdout=sys.stderr)


FASTER_WHISPER = Peer("faster-whisper", ("faster-whisper==1.2.1", "ctranslate2==4.9.4"))
INSPECT = Peer("inspect", ("inspect-ai==0.3.298", "openai==3.76.1"))
JIWER = Peer("jiwer", ("jiwer==4.0.0", "whisper-normalizer==0.1.15"))
# It cannot import with filelock 4. Its vision packages are unused here, and without them it starts sooner.
LMMS_EVAL = Peer(
    "lmms-eval",
    ("lmms-eval[audio]==0.7.3", "torch==2.13.0", "filelock==3.20.4"),
    unwanted=("torchvision", "timm", "qwen-vl-utils"),
)
MOVIEPY = Peer("moviepy", ("moviepy==2.1.2",))
MIMI = Weights("kyutai/mimi")
WHISPER_BASE = Weights("openai/whisper-base")
WHISPER_TINY = Weights("openai/whisper-tiny")
FASTER_WHISPER_TINY = Converted(WHISPER_TINY)
