"""A codec's run, axis by axis."""

from earmark.benchmarks.audiocodecbench.layout import PERPLEXITY, PROBES, RECONSTRUCTION, STABILITY
from earmark.runs.codec.context import CodecRun
from earmark.runs.codec.plan import CodecPlan
from earmark.runs.codec.probes import run_probes
from earmark.runs.codec.reconstruction import run_reconstruction
from earmark.runs.codec.tokens import run_perplexity, run_stability
from earmark.runs.result import Run
from earmark.runs.runner import Progress, Runner
from earmark.runs.store import open_for_writing

_AXES = {
    RECONSTRUCTION: run_reconstruction,
    STABILITY: run_stability,
    PERPLEXITY: run_perplexity,
    PROBES: run_probes,
}


def execute_codec(plan: CodecPlan, progress: Progress) -> Run:
    with open_for_writing(plan.folder, plan.manifest, plan.items, fresh=plan.options.fresh) as writer:
        run = CodecRun(plan, Runner(writer, plan.options, progress))
        for axis in plan.axes:
            _AXES[axis](run)
        return run.runner.finish()
