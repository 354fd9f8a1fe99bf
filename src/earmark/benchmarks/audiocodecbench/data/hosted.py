"""The tasks whose audio the benchmark's authors host, as one folder of Arrow files for each split."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from earmark.benchmarks.audiocodecbench.data.corpus import ProbeTask, Target
from earmark.benchmarks.audiocodecbench.data.splits import SPLITS, split_named
from earmark.benchmarks.benchmark import Dataset, ManualStepError, Wanted
from earmark.data.sources import Source, open_source
from earmark.data.tables import Row, cell_text
from earmark.data.tables.arrow import SHARD_LIST, shard_names
from earmark.errors import InputError
from earmark.types import Item

REPO = "LeBeGut/AudioCodecBench"


@dataclass(frozen=True, slots=True)
class HostedTask:
    folder: str
    """Holds `STEM_train_dataset` and its like."""
    stem: str
    column: str
    probe: ProbeTask
    cluster: str | None = None
    """A pattern whose first group finds the recording, speaker or instrument in a file's name."""
    language: str | None = None

    def is_in(self, copy: Path) -> bool:
        inner = PurePosixPath(self.folder).name
        return copy.name == inner or (copy / inner).is_dir() or (copy / self.folder).is_dir()

    def load(self, wanted: Wanted) -> Dataset:
        return self.load_splits(wanted.local, [split for split in SPLITS if wanted.includes("split", split)])

    def load_splits(self, local: Path | None, splits: Sequence[str]) -> Dataset:
        source = open_source(REPO, local)
        folders = self._split_folders(source, is_copy=local is not None)
        if missing := [split for split in splits if split not in folders]:
            raise ManualStepError(
                f"{source.label} has no {self.folder}/{self.stem}_{missing[0]}_dataset. For a copy, run: "
                f'hf download {REPO} --repo-type dataset --include "{self.folder}/*" --local-dir PATH'
            )
        items = [item for split in splits for item in self._items(source, folders[split], split)]
        return Dataset(items, source.revision)

    def _split_folders(self, source: Source, *, is_copy: bool) -> dict[str, PurePosixPath]:
        """A copy may be of the whole data set, or of the task's outer or inner folder."""
        parents = (self.folder, PurePosixPath(self.folder).name, ".") if is_copy else (self.folder,)
        for parent in parents:
            listings = map(PurePosixPath, source.glob(f"{parent}/{self.stem}_*_dataset/{SHARD_LIST}"))
            folders = {
                split: listing.parent
                for listing in listings
                if (split := split_named(listing.parent.name.removeprefix(f"{self.stem}_")))
            }
            if folders:
                return folders
        return {}

    def _items(self, source: Source, folder: PurePosixPath, split: str) -> Iterator[Item]:
        seen: Counter[str] = Counter()
        for shard in shard_names(source.file(str(folder / SHARD_LIST))):
            table = source.table(str(folder / shard))
            if not table.rows:
                continue
            audio, path, label = table.require("audio", "audio_path", self.column)
            for number, row in enumerate(table.rows):
                name = PurePosixPath(cell_text(row.cells[path])).stem
                seen[name] += 1
                target = self._target(row, row.cells[label])
                yield Item(
                    # Names can repeat: MELD numbers its dialogues afresh in each split.
                    id=f"{split}/{name}" if seen[name] == 1 else f"{split}/{name}#{seen[name]}",
                    parts=(source.clip(str(folder / shard), member=audio, row=number),),
                    tags={"split": split} | ({"label": target} if isinstance(target, str) else {}),
                    cluster=f"{split}/{self._cluster(name)}",
                    language=self.language,
                    source={"target": target},
                )

    def _cluster(self, name: str) -> str:
        return found[1] if self.cluster and (found := re.match(self.cluster, name)) else name

    def _target(self, row: Row, value: Any) -> Target:
        names = self.probe.target_names
        if self.probe.kind == "classification":
            if (label := cell_text(value)) not in names:
                raise InputError(f'{row.place}: "{label}" is not one of the {len(names)} classes of the task')
            return label
        if not isinstance(value, list) or len(value) != len(names) or None in value:
            raise InputError(f'{row.place}: "{self.column}" should hold {len(names)} numbers')
        if self.probe.kind == "regression":
            return [float(number) for number in value]
        return [name for name, present in zip(names, value, strict=True) if present]
