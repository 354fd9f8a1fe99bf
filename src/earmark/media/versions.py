"""Which libraries decode media. An upgrade can change samples, so runs record these."""

from importlib.metadata import version


def decoder_versions() -> dict[str, str]:
    """Each wheel bundles its native library, so its version fixes that too."""
    return {name: version(name) for name in ("av", "soundfile", "soxr")}
