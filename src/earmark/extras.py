"""Optional dependencies: a missing one gets its install command, not a traceback."""

import os
from importlib.util import find_spec

from earmark.errors import InputError


def require(extra: str, *modules: str, needed_for: str) -> None:
    """Check, without importing them, that the modules of an extra are installed."""
    missing = [module for module in modules if not _installed(module)]
    if missing:
        in_clone = f'pip install ".[{extra}]"'
        advice = f"In your clone of Earmark, run: {in_clone}"
        if packages := _packages(extra):
            advice = f"Run: pip install {packages} (or, in a clone of Earmark: {in_clone})"
        raise InputError(f"{needed_for} needs {', '.join(missing)}. {advice}")


def stop_onnx_telemetry() -> None:
    """Call before ONNX Runtime is imported. By default it reports its use to Microsoft."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def _packages(extra: str) -> str:
    """What an extra adds, quoted for a shell. `earmark[EXTRA]` could fetch another project of that name."""
    from importlib.metadata import distributions

    from packaging.requirements import Requirement

    declared = [Requirement(line) for each in distributions(name="earmark") for line in each.requires or ()]
    added = {
        f'"{str(each).partition(";")[0]}"'
        for each in declared
        if each.marker and each.marker.evaluate({"extra": extra})
    }
    return " ".join(sorted(added))


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # the parent of a dotted name is missing
        return False
