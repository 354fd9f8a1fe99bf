"""Real Ray, with two workers, on one loopback cluster that the module starts."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import earmark
from earmark.errors import InputError, StoppedError
from earmark.runner.ray.connection import local_cluster, staying_on_loopback
from earmark.store.folder import read_run
from tests.support import speaking
from tests.support.cli import earmark_process, pick, start_earmark
from tests.support.media import noise, write_audio
from tests.support.tables import LISTENER, pitch_table, read_rows

ray = pytest.importorskip("ray", reason='needs the extra "ray"')
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc to see what Ray has started")

# 127.0.0.1, ::ffff:127.0.0.1 and ::1, as the kernel's tables spell them.
LOOPBACK_IN_PROC = {"0100007F", "0000000000000000FFFF00000100007F", "00000000000000000000000001000000"}

MODEL = """
import os, signal, threading, time
from pathlib import Path

import earmark
from pitch_finder import listen

class Model:
    accepts = earmark.Accepts(batch_size=2)
    fingerprint = "1"

    def __init__(self):
        self.cannot_be_pickled = threading.Lock()
        self.notes = Path({notes!r})

    def load(self):
        if (self.notes / "broken").exists():
            raise OSError("no weights")
        self.note("loads", os.getpid(), os.environ.get("OMP_NUM_THREADS"), os.environ["HOME"], __file__)
        while len(self.lines("loads")) < len(self.lines("workers")):
            time.sleep(0.05)

    def batch(self, requests):
        for request in requests:
            request.audio[0].samples[0] = 0  # as it may in a local run
            self.note("asked", request.item_id)
            if request.item_id in self.lines("kill_once"):
                (self.notes / "kill_once").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            if request.item_id in self.lines("kill"):
                os.kill(os.getpid(), signal.SIGKILL)
            if request.item_id in self.lines("stop"):
                raise SystemExit("enough")
            while request.item_id in self.lines("hang"):
                time.sleep(0.05)
        return [listen(request) for request in requests]

    def note(self, name, *words):
        with (self.notes / name).open("a") as file:
            file.write(" ".join(map(str, words)) + "\\n")

    def lines(self, name):
        try:
            return (self.notes / name).read_text().splitlines()
        except FileNotFoundError:
            return []
"""


class Script:
    """A `python:` model that the test steers, and hears from, through files."""

    def __init__(self, folder):
        self.notes, self.code = folder, folder / "code"
        self.code.mkdir()
        (self.code / "pitch_finder.py").write_text(LISTENER)
        (self.code / "model.py").write_text(MODEL.format(notes=str(folder)))
        self.spec = f"python:{self.code}/model.py:Model"

    def tell(self, name, *lines):
        (self.notes / name).write_text("".join(f"{line}\n" for line in lines))

    def told(self, name):
        path = self.notes / name
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture
def script(here):
    return Script(here)


@pytest.fixture(scope="module", autouse=True)
def this_ray_heeds_the_guards(tmp_path_factory):
    """Tried against stand-ins before any start, so that a release that ignores them contacts nobody."""
    from ray._common.usage import usage_lib
    from ray._private import services

    contacts = []
    (launchers_file := tmp_path_factory.mktemp("home") / "config.yaml").write_text("max_workers: 0\n")
    with pytest.MonkeyPatch.context() as patch, staying_on_loopback():
        patch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: contacts.append("metadata"))
        patch.setattr(services, "node_ip_address_from_perspective", contacts.append)
        usage_lib.get_cluster_config_to_report(str(launchers_file))
        assert services.resolve_ip_for_localhost("127.0.0.1") == "127.0.0.1"
    assert not contacts


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # so that another process can join
        with local_cluster(num_cpus=2, num_gpus=0, log_to_driver=False) as address:
            yield address


def records(run):
    """All but the timings."""

    def untimed(reply):
        return reply and replace(reply, details={**reply.details, "coding_s": None})

    stored = read_run(run.folder).records
    return {
        key: replace(each, latency_s=None, time_s=None, reply=untimed(each.reply))
        for key, each in stored.items()
    }


def scores(run):
    return [score for score in run.to_json()["scores"] if score["metric"] != "real_time_factor"]


def items_written(folder):
    return sorted(row["item"] for row in read_rows(Path(folder, "records.jsonl")))


def status_of(pid):
    """A process's name, state and parent. It may have ended since it was listed."""
    try:
        name, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")
        return name.partition("(")[2], rest.split()[0], int(rest.split()[1])
    except (OSError, IndexError):
        return None, "Z", None


def descendants(pid):
    pids = [int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()]
    parents = {each: status_of(each)[2] for each in pids}
    found = [pid]
    for ancestor in found:
        found += [child for child, parent in parents.items() if parent == ancestor]
    return found[1:]


def is_running(pid):
    return status_of(pid)[1] != "Z"


def listening_addresses(pids):
    sockets = set()
    for pid in pids:
        with suppress(OSError):  # processes end, and files close, while they are listed
            for descriptor in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    sockets.add(str(descriptor.readlink()))
    rows = [
        line.split()
        for table in ("tcp", "tcp6")
        if (path := Path("/proc/net", table)).exists()
        for line in path.read_text().splitlines()[1:]
    ]
    return {row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_two_workers_load_once_each_and_give_the_records_and_scores_of_a_local_run(cluster, script, here):
    table = pitch_table(here, 12)
    script.tell("workers", 1, 2)
    spread = earmark.run(table, script.spec, ray=cluster, out="spread")
    (first, threads, *_), (second, *_) = map(str.split, script.told("loads"))
    assert len({first, second, str(os.getpid())}) == 3
    assert threads == "1"
    local = earmark.run(table, script.spec, out="local")
    assert pick(spread.to_json())["value"] == 1
    assert spread.folder.name == local.folder.name
    assert records(spread) == records(local)
    assert scores(spread) == scores(local)


def test_until_keeps_its_workers_between_looks_and_stops_where_a_local_run_does(cluster, script, here):
    table = pitch_table(here, 80)
    spread = earmark.run(table, script.spec, until="5%", ray=cluster, ray_workers=1, out="spread")
    assert spread.stopped_early
    assert (spread.to_json()["until"]["looks"] > 1, len(script.told("loads"))) == (True, 1)
    assert records(spread) == records(earmark.run(table, script.spec, until="5%", out="local"))


def test_speech_made_and_heard_on_workers_is_kept_in_the_runs_folder(cluster, here):
    model, ear = (f"python:{speaking.__file__}:{name}" for name in ("Talker", "Ear"))
    run = earmark.run(pitch_table(here, 4), model, asr=ear, ray=cluster, ray_workers=1)
    assert (run.score().value, len(list(run.folder.glob("audio/*.wav")))) == (1, 4)


def test_a_codec_and_its_signal_metrics_give_the_records_and_scores_of_a_local_run(cluster, here):
    (here / "clips").mkdir()
    for seed in range(3):
        write_audio(here / "clips" / f"{seed}.wav", noise(1, seed))

    def evaluate(name, **options):
        (run,) = earmark.run_codecs(
            ["opus:12k"], ["clips"], metrics="si_snr,mel_distance", out=name, **options
        )
        return run

    spread, local = evaluate("spread", ray=cluster), evaluate("local")
    assert not spread.failures
    assert {key: (r.request, r.reply) for key, r in records(spread).items()} == {
        key: (r.request, r.reply) for key, r in records(local).items()
    }
    assert scores(spread) == scores(local)


def test_a_worker_killed_once_loses_and_doubles_nothing_and_ray_prints_nothing(cluster, script, here):
    script.tell("kill_once", "q5")
    outcome = earmark_process("run", pitch_table(here, 8), "--model", script.spec, "--ray", cluster, "--json")
    assert outcome.status == 0, outcome.stderr
    assert script.told("asked").count("q5") == 2
    assert items_written(outcome.result["run"]) == [f"q{i}" for i in range(8)]
    assert pick(outcome.result)["value"] == 1


def test_an_item_that_kills_every_worker_fails_alone_and_ray_says_so_on_stderr(cluster, script, here):
    script.tell("kill", "q1")
    program = "import earmark, sys; print(earmark.run(*sys.argv[1:3], ray=sys.argv[3]).folder)"
    command = [sys.executable, "-c", program, pitch_table(here, 4), script.spec, cluster]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    (folder,) = ended.stdout.splitlines()
    assert "(raylet)" in ended.stderr
    run = earmark.load_run(folder)
    errors = {item: record.error for (item, *_), record in records(run).items() if record.error}
    assert list(errors) == ["q1"]
    assert "worker died" in errors["q1"]
    assert items_written(run.folder) == ["q0", "q1", "q2", "q3"]


def test_what_a_program_prints_between_runs_stays_on_stdout(cluster, script, here):
    program = (
        "import earmark, sys; _, table, model, ray = sys.argv\n"
        "for run in earmark.run_all([table], [model], ray=ray): print('mine')"
    )
    command = [sys.executable, "-c", program, pitch_table(here, 2), script.spec, cluster]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert ended.stdout == "mine\n"


def test_workers_that_die_while_idle_are_not_held_against_the_next_batch(cluster, here):
    from earmark.runner.local import Batches
    from earmark.runner.ray.pool import Pool
    from earmark.runner.ray.sizing import Workers
    from earmark.runner.ray.worker import pack

    def generate(requests):
        (here / f"{os.getpid()}.pid").touch()
        while len([*here.glob("*.pid")]) < 2:  # so that each worker takes a batch
            time.sleep(0.05)
        return [earmark.Reply("A")]

    def answer(*names):
        requests = (earmark.Request((), item_id=name) for name in names)
        batches.add(
            [SimpleNamespace(request=each, job=SimpleNamespace(key=each.item_id)) for each in requests]
        )
        while batches or pool.busy:
            pool.hand_out()
            pool.collect()

    outcomes, model = (
        [],
        SimpleNamespace(load=dict, generate=generate, unload=dict, accepts=earmark.Accepts()),
    )
    stage = SimpleNamespace(
        system=model, halted=False, finish=lambda _, outcome, __: outcomes.append(outcome)
    )
    batches = Batches(stage)
    with closing(Pool(pack(model, "model"), "model", Workers(2, 1, 0), batches, dict)) as pool:
        answer("q0", "q1")
        workers = [int(file.stem) for file in here.glob("*.pid")]
        for pid in workers:
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, workers)))
        answer("q2")
    assert outcomes == [earmark.Reply("A")] * 3


def test_a_run_started_on_ray_resumes_locally(cluster, script, here):
    table = pitch_table(here, 8)
    script.tell("stop", "q3")
    with pytest.raises(StoppedError, match="enough"):
        earmark.run(table, script.spec, ray=cluster, ray_workers=1)
    script.tell("stop")
    script.tell("asked")
    run = earmark.run(table, script.spec)
    assert sorted(script.told("asked")) == ["q0", "q1", "q2", "q3"]
    assert items_written(run.folder) == [f"q{i}" for i in range(8)]


def test_a_model_that_cannot_load_stops_the_run_with_its_error(cluster, script, here):
    script.tell("broken")
    with pytest.raises(StoppedError, match="did not load: OSError: no weights"):
        earmark.run(pitch_table(here, 2), script.spec, ray=cluster)


def test_resources_that_no_node_has_stop_the_run(cluster, script, here):
    with pytest.raises(StoppedError, match="room for 0 workers with 1 CPU and 1 GPU"):
        earmark.run(pitch_table(here, 2), script.spec, ray=cluster, ray_gpus=1)


def test_a_second_cluster_is_not_started_beside_the_programs_own(cluster, script, here):
    with pytest.raises(InputError, match="already connected"):
        earmark.run(pitch_table(here, 2), script.spec, ray="local")


def test_a_python_file_and_its_neighbours_load_where_they_are_not_on_disk(script, here):
    from earmark.models.system import open_system
    from earmark.runner.ray.worker import pack

    payload = ray.cloudpickle.dumps(pack(open_system(script.spec).model, "model"))
    shutil.rmtree(script.code)
    unpack = "import pathlib, pickle, sys; pickle.load(sys.stdin.buffer).unpack(pathlib.Path.cwd()).load()"
    subprocess.run([sys.executable, "-c", unpack], input=payload, check=True)
    assert script.told("loads")[0].endswith(f"{here}{script.code}/model.py")


def test_a_weights_folder_that_differs_on_a_worker_is_refused(here):
    from earmark.models.hf.checkpoint import Checkpoint
    from earmark.runner.ray.worker import pack

    (weights := here / "model.safetensors").write_text("trained")
    payload = pack(Checkpoint(str(here), None), "model")
    payload.unpack(here)
    weights.write_text("trained further")
    with pytest.raises(StoppedError, match="Copy it to that path on every node"):
        payload.unpack(here)


def test_ray_local_stays_on_loopback_keeps_home_and_leaves_nothing_after_ctrl_c(script, here, monkeypatch):
    (home := here / "home").mkdir()
    script.tell("hang", "q0")
    arguments = ("run", pitch_table(here, 2), "--model", script.spec, "--ray", "local", "--json")
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    with start_earmark(*arguments, env={"HOME": str(home)}) as process:
        try:
            wait_until(lambda: "q0" in script.told("asked") or process.poll() is not None)
            started = descendants(process.pid)
            addresses = listening_addresses([process.pid, *started])
            # A worker that is starting has the raylet's name too, but comes after it.
            raylet = next(pid for pid in started if status_of(pid)[0] == "raylet")
            variables = Path(f"/proc/{raylet}/environ").read_text().split("\0")
            scratch = Path(next(each for each in variables if each.startswith("HOME="))[5:])
            skips_metadata = (scratch / "ray_bootstrap_config.yaml").is_file()
        finally:
            process.send_signal(signal.SIGINT)
            stdout, stderr = process.communicate(timeout=120)
    assert skips_metadata
    assert {"RAY_USAGE_STATS_ENABLED=0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0"} <= {*variables}
    assert addresses
    assert addresses <= LOOPBACK_IN_PROC
    assert (process.returncode, stdout) == (130, ""), stderr
    assert script.told("loads")[0].split()[2] == str(home)
    assert not [*home.iterdir()]
    assert not scratch.exists()
    wait_until(lambda: not any(map(is_running, started)))


def test_a_local_cluster_leaves_the_environment_of_the_program_as_it_was(cluster):
    assert cluster.startswith("127.0.0.1:")
    assert not Path(os.environ["HOME"], "ray_bootstrap_config.yaml").exists()
    assert "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" not in os.environ
