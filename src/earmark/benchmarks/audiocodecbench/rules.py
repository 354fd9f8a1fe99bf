"""A codec's run as a benchmark: the rules of each axis that it holds."""

from earmark.benchmarks.audiocodecbench.layout import PERPLEXITY, PROBES, STABILITY, CodecLayout
from earmark.benchmarks.audiocodecbench.probe_rules import probe_rules
from earmark.benchmarks.audiocodecbench.reconstruction_rules import reconstruction_rules
from earmark.benchmarks.audiocodecbench.token_rules import perplexity_rules, stability_rules
from earmark.benchmarks.benchmark import Benchmark, Dataset
from earmark.scoring.tally import Grouping

_TOKEN_AXES = {STABILITY: stability_rules, PERPLEXITY: perplexity_rules, PROBES: probe_rules}


def codec_benchmark(name: str, layout: CodecLayout) -> Benchmark:
    rules = [
        *reconstruction_rules(layout),
        *(rule for axis in layout.token_axes for rule in _TOKEN_AXES[axis](layout)),
    ]
    return Benchmark(
        name=name,
        summary="a codec's four axes",
        load=lambda _: Dataset(()),
        prompt="",
        rules=tuple(rules),
        grouping=Grouping(tuple(layout.group_by)),
    )
