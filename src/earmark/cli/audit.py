from typing import Annotated

import typer

import earmark
from earmark.cli import common
from earmark.cli.output import keeping_stdout_clean, print_results, reporting_errors


def audit(
    benchmark: Annotated[
        str, typer.Argument(metavar="BENCHMARK", help="A name from `earmark list`, or your own table.")
    ],
    model: Annotated[str, typer.Option(metavar="SPEC", help="The model to audit.")],
    controls: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Of silence, swapped, transcript, rotated, no-video, no-audio.  [default: all that apply]",
        ),
    ] = None,
    asr: Annotated[
        str | None, typer.Option(metavar="SPEC", help="The recogniser for the transcript control.")
    ] = None,
    judge: common.Judge = None,
    judge_prompt: common.JudgePrompt = None,
    data: common.Data = None,
    out: common.Out = None,
    limit: common.Limit = None,
    limit_per_task: common.LimitPerTask = None,
    where: common.Where = None,
    column: common.Column = None,
    prompt: common.Prompt = None,
    normaliser: common.Normaliser = None,
    media: common.Media = None,
    through: common.Through = None,
    degrade: common.Degrade = None,
    max_cost: common.MaxCost = None,
    concurrency: common.Concurrency = None,
    ray: common.Ray = None,
    ray_workers: common.RayWorkers = None,
    ray_cpus: common.RayCpus = None,
    ray_gpus: common.RayGpus = None,
    allow_failed: common.AllowFailed = 0,
    third_party_downloads: common.ThirdPartyDownloads = False,
    fresh: common.Fresh = False,
    seed: common.Seed = None,
    as_json: common.Json = False,
) -> None:
    """Did the model listen? Ask the same items again under controls."""
    with reporting_errors():
        options = common.given(
            controls=controls,
            asr=asr,
            judge=judge,
            judge_prompt=judge_prompt,
            data=data,
            out=out,
            limit=limit,
            limit_per_task=limit_per_task,
            where=common.parse_where(where),
            columns=common.parse_columns(column),
            prompt=prompt,
            normaliser=normaliser,
            media=media,
            through=through,
            degrade=degrade,
            max_cost=max_cost,
            concurrency=concurrency,
            ray=ray,
            ray_workers=ray_workers,
            ray_cpus=ray_cpus,
            ray_gpus=ray_gpus,
            allow_failed=allow_failed,
            third_party_downloads=third_party_downloads,
            fresh=fresh,
            seed=seed,
        )
        with keeping_stdout_clean():
            result = earmark.audit(benchmark, model, **options)
        print_results([result], as_json=as_json, allow_failed=allow_failed)
