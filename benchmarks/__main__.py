"""Run Earmark beside each baseline. The exit status is 1 if a target is missed or a case cannot be run."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

from benchmarks.bench import Bench, CannotRunError
from benchmarks.catalog import CASES
from benchmarks.timing import UnequalWorkError


def main() -> int:
    asked = _parse_arguments()
    names, work = asked.cases or list(CASES), asked.work
    work.mkdir(parents=True, exist_ok=True)
    results, passed = {}, True
    for name in names:
        case, started = CASES[name], time.monotonic()
        for download in case.downloads:
            download.fetch(work)
        if asked.download_only:
            continue
        repeats = asked.repeats or case.repeats
        print(
            f"\n{name}: {case.summary} ({f'median of {repeats}' if repeats > 1 else 'one run'})", flush=True
        )
        try:
            outcome = case.measure(Bench(work, asked.data, asked.lyra, repeats, asked.transcripts))
        except (CannotRunError, UnequalWorkError) as error:
            print(f"  NOT MEASURED: {error}", flush=True)
            results[name], passed = {"error": str(error)}, False
        else:
            print(*(f"  {line}" for line in outcome.lines()), sep="\n", flush=True)
            results[name] = {"repeats": repeats, "took_s": time.monotonic() - started, **outcome.to_json()}
            passed &= all(target.holds for target in outcome.targets)
        (asked.json or work / "results.json").write_text(json.dumps(results, indent=2) + "\n")
    return 0 if passed else 1


def _parse_arguments() -> argparse.Namespace:
    def folder(text: str) -> Path:
        return Path(text).expanduser().absolute()

    work = folder(os.environ.get("XDG_CACHE_HOME", "~/.cache")) / "earmark-benchmarks"
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)} (default: all)")
    parser.add_argument("--repeats", type=int, metavar="N", help="default: 3, or 1 where a run takes minutes")
    parser.add_argument("--data", type=folder, help="holds librispeech/labels.csv and esc10/labels.csv")
    parser.add_argument("--lyra", type=folder, help="Lyra's model_coeffs folder, for the probe")
    parser.add_argument("--transcripts", type=folder, metavar="FILE", help="JSON lines: text, model_output")
    parser.add_argument("--work", type=folder, default=work, help="for peers and made-up media; takes 7 GB")
    parser.add_argument("--json", type=folder, metavar="FILE", help="default: results.json in --work")
    parser.add_argument("--download-only", action="store_true", help="get ready to measure with no network")
    asked = parser.parse_args()
    if unknown := [name for name in asked.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}; choose from {', '.join(CASES)}")
    if asked.repeats is not None and asked.repeats < 1:
        parser.error("--repeats takes a number from 1 up")
    return asked


if __name__ == "__main__":
    sys.exit(main())
