"""Folders and hub data sets, as every command takes them."""

import gzip
import json
import random
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from earmark.benchmarks.base import Benchmark, LoadOptions
from earmark.data.clips import download_bytes, read_clip
from earmark.data.reader import Location, read_data
from earmark.data.tables import table as limits
from earmark.errors import InputError, ItemError, StoppedError
from earmark.evaluate.options import RunOptions
from earmark.evaluate.resolve import resolve
from earmark.store.folder import read_items
from tests.support.cli import earmark_cli, pick
from tests.support.data_sets import card, pitch_bytes, pitch_shard, saved_files, write_files
from tests.support.hub import CONVERTED_COMMIT, serve_hub
from tests.support.tables import LISTENER, PITCHES, python_model

REPO = "owner/tones"
HUB = f"hub:{REPO}"
FOUR = range(4)


def csv_of(header, path):
    return f"{header},label\n" + "".join(f"{path.format(n)},{PITCHES[n]}\n" for n in FOUR)


def jsonl_of(key, path):
    return "".join(json.dumps({key: path.format(n), "label": PITCHES[n]}) + "\n" for n in FOUR)


def clips(path):
    return {path.format(n): pitch_bytes(n) for n in FOUR}


def two_configs():
    shards = {
        "low/test-0.parquet": range(24),
        "low/test-1.parquet": range(24, 48),
        "low/train-0.parquet": range(48, 52),
        "high/test-0.parquet": range(52, 56),
    }
    splits = {"low": ["train", "test"], "high": ["test"]}
    configs = [
        {"config_name": name, "data_files": [{"split": s, "path": f"{name}/{s}-*"} for s in splits[name]]}
        for name in splits
    ]
    return {"README.md": card(configs=configs), **{name: pitch_shard(shards[name]) for name in shards}}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tones").mkdir()
    return tmp_path / "tones"


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    with serve_hub({REPO: folder}, tmp_path, monkeypatch) as hub:
        yield hub


@pytest.fixture(params=["hub", "local"])
def named(request, folder):
    if request.param == "local":
        return str(folder)
    request.getfixturevalue("hub")
    return HUB


@pytest.fixture
def run(tmp_path):
    model = python_model(tmp_path, LISTENER + "\nlisten.fingerprint = '1'\n", "listen")
    return lambda *given: earmark_cli("run", *given, "--model", model, "--out", tmp_path / "runs", "--json")


def items_of(named, **options):
    (resolved,) = resolve(named, RunOptions(**options))
    return resolved.load().items


def ids_in(result):
    return [item.id for item in read_items(Path(result["run"]))]


def heard(items):
    return sorted((item.references[0], read_clip(*item.clips)) for item in items)


CLASSES = [{"name": "label", "dtype": {"class_label": {"names": dict(enumerate(PITCHES))}}}]
LAYOUTS = {
    "shards": lambda: {"0.parquet": pitch_shard([0, 1]), "1.parquet": pitch_shard([2, 3])},
    "arrow": lambda: {"a.arrow": pitch_shard(FOUR)},
    "saved": lambda: saved_files(FOUR),
    "saved splits,split=test": lambda: {
        "dataset_dict.json": '{"splits": ["train", "test"]}',
        **saved_files([5], "train/"),
        **saved_files(FOUR, "test/"),
    },
    "metadata": lambda: {"metadata.csv": csv_of("file_name", "a/{}.wav"), **clips("a/{}.wav")},
    "metadata by split,split=test": lambda: {
        "test/metadata.jsonl": jsonl_of("file_name", "{}.wav"),
        **clips("test/{}.wav"),
        "train/metadata.jsonl": '{"file_name": "0.wav", "label": "other"}',
        "train/0.wav": pitch_bytes(7),
    },
    "metadata above the splits,split=test": lambda: {
        "metadata.csv": csv_of("file_name", "test/{}.wav") + "train/0.wav,other\n",
        **clips("test/{}.wav"),
        "train/0.wav": pitch_bytes(7),
    },
    "metadata in each folder": lambda: {
        **{f"{n}/metadata.parquet": pa.table({"file_name": ["a.wav"], "label": [PITCHES[n]]}) for n in FOUR},
        **clips("{}/a.wav"),
    },
    "classes": lambda: {f"{PITCHES[n]}/a.wav": pitch_bytes(n) for n in FOUR},
    "classes with a file named like a split": lambda: {
        f"{PITCHES[n]}/{'a' if n else 'test_1'}.wav": pitch_bytes(n) for n in FOUR
    },
    "a table among its recordings": lambda: {"list.csv": csv_of("audio", "a/{}.wav"), **clips("a/{}.wav")},
    "paths from the root,split=test": lambda: {
        "README.md": card(configs=[{"data_files": [{"split": "test", "path": "lists/*.gz"}]}]),
        "lists/a.jsonl.gz": gzip.compress(jsonl_of("audio", "a/{}.wav").encode()),
        **clips("a/{}.wav"),
    },
    "classes in the card": lambda: {
        "README.md": card(configs=[{"data_files": "a/*.csv"}], dataset_info={"features": CLASSES}),
        "a/list.csv": "audio,label\n" + "".join(f"{n}.wav,{n}\n" for n in FOUR),
        **clips("a/{}.wav"),
    },
    "beside runs and litter": lambda: {
        "list.jsonl": jsonl_of("audio", "{}.wav"),
        **clips("{}.wav"),
        **dict.fromkeys(
            ["runs/a/items.jsonl", "runs/a/manifest.json", "__MACOSX/a.jsonl", "._a.jsonl"], "{}"
        ),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_every_recording_with_its_label(layout, named, folder):
    write_files(folder, LAYOUTS[layout]())
    items = items_of(named + "".join(layout.partition(",")[1:]))
    assert heard(items) == sorted((PITCHES[n], pitch_bytes(n)) for n in FOUR)
    assert {item.cluster for item in items} == {None}


def test_a_class_called_train_is_no_split(folder):
    write_files(folder, {"train/a.wav": pitch_bytes(0), "dog/a.wav": pitch_bytes(1)})
    assert heard(items_of(folder)) == [("dog", pitch_bytes(1)), ("train", pitch_bytes(0))]


def test_a_link_back_up_repeats_no_rows(folder):
    write_files(folder, {"a/0.parquet": pitch_shard(FOUR)})
    (folder / "a" / "up").symlink_to(folder)
    assert len(read_data(folder).rows) == 4


def test_what_a_folder_leaves_out_is_noted(folder):
    write_files(folder / "a", {**LAYOUTS["metadata"](), "a/extra.wav": b""})
    write_files(folder / "b", {"test.parquet": pitch_shard([0]), "more.parquet": pitch_shard([1])})
    assert read_data(folder / "a").notes == ("a/extra.wav is left out, since metadata.csv does not list it.",)
    assert read_data(folder / "b").notes == ("more.parquet is left out, since its name fits no split.",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", r"several configs \(low, high\). Name one, by adding ,config=low"),
        (",config=mid", r'no config "mid" \(found low, high\)'),
        (",config=low", r"several splits \(train, test\). Name one, by adding ,split=test"),
        (",config=high,split=train", r'no split "train" \(found test\)'),
        (",config=high,splits=test", "unknown option splits"),
    ],
)
def test_a_doubtful_config_or_split_lists_the_choices(named, folder, options, message):
    write_files(folder, two_configs())
    with pytest.raises(InputError, match=message):
        read_data(named + options)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": "a"}, "holds no audio files, and no Parquet"),
        ({"a.csv": "audio,text\na,b\n", "b.csv": "model,wer\na,1\n"}, "a.csv and b.csv differ in their col"),
        ({"a.csv": "audio,text\n"}, "no rows"),
        ({"train-0.tar": "a"}, "WebDataset shards, such as train-0.tar"),
        ({"README.md": card(configs=[{"data_files": "gone/*"}])}, r"no table .* matches gone/\*"),
        ({"README.md": card(configs=[{"data_files": "../*.csv"}])}, "not a path inside"),
        ({"README.md": card(configs=[{"filters": [["a", "==", 1]]}])}, 'sets "filters"'),
        (
            {"README.md": card(dataset_info={"features": CLASSES}), "a.csv": "audio,label\na,4\n"},
            'row 2: "4"',
        ),
        ({"metadata.csv": "file_name\na\n", "metadata.jsonl": "{}", "a.wav": ""}, "several formats"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused_with_the_cause(folder, files, message):
    with pytest.raises(InputError, match=message):
        read_data(write_files(folder, files))


def test_a_location_is_told_from_a_file_with_an_odd_name(tmp_path):
    assert Location.parse("hub:a/b@refs/pr/1, config=c,split=test.clean") == Location(
        repo="a/b", revision="refs/pr/1", config="c", split="test.clean"
    )
    assert Location.parse("a,b,split=dev,data=c", tmp_path) == Location(
        tmp_path / "a,b", split="dev", data=tmp_path / "c"
    )
    write_files(tmp_path, {"a,split=dev.csv": ""})
    assert Location.parse("a,split=dev.csv", tmp_path) == Location(tmp_path / "a,split=dev.csv")
    with pytest.raises(InputError, match="write hub:OWNER/NAME"):
        Location.parse("hub:tones")


def test_two_configs_of_a_hub_data_set_are_two_runs(hub, folder, run):
    write_files(folder, two_configs())
    low, high = run(f"{HUB},config=low,split=test").result, run(f"{HUB},config=high").result
    assert [(pick(result)["value"], pick(result)["n"]) for result in (low, high)] == [(1, 48), (1, 4)]
    assert [Path(result["run"]).parent.name for result in (low, high)] == [
        "tones-low-test",
        "tones-high-test",
    ]
    manifest = json.loads(Path(high["run"], "manifest.json").read_text())
    assert manifest["data"]["revision"] == hub.commit
    assert manifest["settings"]["data"] == f"{HUB},config=high,split=test"
    assert not any("train" in path for _, path in hub.requests)
    shown = earmark_cli("compare", low["run"], high["run"]).stdout
    assert all(name in shown for name in ("tones-low-test", "tones-high-test"))


def test_a_limit_fetches_only_the_row_groups_of_its_sample(hub, folder, run):
    write_files(folder, two_configs())
    spec = f"{HUB},config=low,split=test"
    sample = run(spec, "--limit", 4).result
    assert pick(sample)["value"] == 1
    assert hub.downloads == ["README.md"]
    ids = ids_in(sample)
    groups = len({int(name[1:]) // 4 for name in ids})
    footers = 2 * 2**16  # a reader asks for this much of a file's end
    assert sum(stop - start for _, start, stop in hub.ranges) < footers + (groups + 1) * 4 * len(
        pitch_bytes(47)
    )
    local = run(f"{folder},config=low,split=test", "--limit", 4).result
    assert ids_in(local) == ids

    hub.go_offline()
    again = run(spec, "--limit", 4).result
    assert (again["run"], again["scores"]) == (sample["run"], sample["scores"])
    hub.go_online()
    whole = run(f"{HUB},split=test,config=low").result
    assert (whole["run"], pick(whole)["value"], pick(whole)["n"]) == (sample["run"], 1, 48)


def test_any_row_comes_right_from_its_row_group(hub, folder):
    write_files(folder, {"a.parquet": pitch_shard(range(22))})
    audio = [row.cells["audio"] for row in read_data(HUB).rows]
    assert 0.9 < download_bytes(audio) / (folder / "a.parquet").stat().st_size <= 1
    assert download_bytes(audio[:2]) < download_bytes(audio) / 2
    for number in random.Random(0).sample(range(22), 22):
        assert read_clip(audio[number]) == pitch_bytes(number)
    assert (hub.downloads, download_bytes(audio)) == ([], 0)


def test_a_limit_fetches_only_the_files_of_its_sample(hub, folder, run):
    write_files(folder, LAYOUTS["metadata"]())
    assert pick(run(HUB, "--limit", 1).result)["n"] == 1
    assert len([name for name in hub.downloads if name.endswith(".wav")]) == 1


def test_a_local_copy_stands_in_for_the_hub(hub, folder):
    files = two_configs()
    del files["README.md"]
    write_files(folder, files)
    table = read_data(f"{HUB},config=high,split=test", folder)
    assert [row.text("id") for row in table.rows] == ["c52", "c53", "c54", "c55"]
    assert (table.origin.name, table.origin.revision, hub.requests) == ("tones-high-test", "local", [])


@pytest.mark.parametrize("copy", ["", "high"])
def test_a_benchmark_on_the_hub_loads_from_a_copy_of_the_whole_or_of_its_config(hub, folder, copy):
    write_files(folder, two_configs())
    benchmark = Benchmark(name="tones", data=f"{HUB},config=high,split=test", kind="classification")
    loaded = benchmark.load(LoadOptions(folder / copy))
    assert heard(loaded.items) == sorted((PITCHES[n % 4], pitch_bytes(n)) for n in range(52, 56))
    assert (loaded.revision, hub.requests) == ("local", [])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' file names are always Unicode")
def test_a_recording_whose_name_is_not_utf_8_is_named(folder):
    write_files(folder, {"a.wav": pitch_bytes(0), "caf\udce9.wav": pitch_bytes(1)})
    with pytest.raises(InputError, match=r"the name of caf\?\.wav is not UTF-8"):
        items_of(folder)


def test_text_files_beside_recordings_are_their_transcripts(folder):
    texts = {"anna/0.txt": "Dr. No\n", "anna/0.normalized.txt": "Doctor No\n", "anna/1.lab": "2 or 3"}
    write_files(folder, {**texts, **{f"anna/{n}.wav": pitch_bytes(n) for n in (0, 1)}, "bo/2.wav": b"RIFF"})
    with pytest.raises(InputError, match=r"a transcript beside them, but not bo/2\.wav"):
        items_of(folder)
    write_files(folder, {"bo/2.txt": ""})
    assert heard(items_of(folder)) == [
        ("", b"RIFF"),
        ("2 or 3", pitch_bytes(1)),
        ("Doctor No", pitch_bytes(0)),
    ]


@pytest.mark.parametrize("labels", ["0 46797 She had", "0.5\t1.25\tbark"])
def test_timed_labels_beside_recordings_are_no_transcripts(folder, labels):
    write_files(folder, {"dog/a.wav": "a", "dog/a.txt": labels, "rain/a.wav": "b", "rain/a.txt": labels})
    assert heard(items_of(folder)) == [("dog", b"a"), ("rain", b"b")]


def test_a_script_is_never_run(hub, folder, tmp_path):
    write_files(folder, {"tones.py": "raise SystemExit", "index.csv": "a,b\n1,2\n"})
    with pytest.raises(InputError, match=r"only from the script tones\.py"):
        read_data(HUB)
    converted = {
        "low/test/0000.parquet": pitch_shard(FOUR),
        "low/partial-train/0000.parquet": pitch_shard([5]),
    }
    hub.converted[REPO] = write_files(tmp_path / "converted", converted)
    assert heard(items_of(f"{HUB},split=test")) == sorted((PITCHES[n], pitch_bytes(n)) for n in FOUR)
    assert read_data(f"{HUB},split=test").origin.revision == CONVERTED_COMMIT
    with pytest.raises(InputError, match="only a part of this split"):
        read_data(f"{HUB},split=train")
    with pytest.raises(InputError, match="only from the script"):
        read_data(f"{HUB}@{hub.commit},split=test")
    assert "tones.py" not in hub.downloads


def test_a_gated_data_set_needs_the_token(hub, folder, monkeypatch):
    write_files(folder, {"a.parquet": pitch_shard(range(8))})
    hub.gated.add(REPO)
    with pytest.raises(StoppedError, match="is gated"):
        read_data(HUB)
    monkeypatch.setenv("HF_TOKEN", hub.token)
    assert read_clip(read_data(HUB).rows[5].cells["audio"]) == pitch_bytes(5)


def test_a_hub_table_reaches_no_local_file_and_no_other_host(hub, folder, tmp_path):
    private = write_files(tmp_path, {"private.wav": pitch_bytes(0)}) / "private.wav"
    write_files(folder, {"a.csv": f"audio,label\n{private},a\n../private.wav,b\n"})
    for item in items_of(HUB):
        with pytest.raises(ItemError, match="outside the data set"):
            read_clip(*item.clips)
    write_files(folder, {"a.csv": f"audio,text\n{hub.url_of(REPO, '0.wav')},a\n", **clips("{}.wav")})
    write_files(folder, {"README.md": card(configs=[{"data_files": "a.csv"}])})
    hub.new_commit()
    with pytest.raises(InputError, match="add --third-party-downloads"):
        items_of(HUB)
    assert heard(items_of(HUB, third_party_downloads=True)) == [("a", pitch_bytes(0))]


def test_data_says_where_a_tables_media_start(folder, run):
    write_files(folder, {"list.csv": csv_of("audio", "{}.wav"), **clips("right/{}.wav")})
    write_files(folder, {f"shifted/{n}.wav": pitch_bytes(n + 1) for n in FOUR})
    right, shifted = (
        run(folder / "list.csv", "--data", folder / name).result for name in ("right", "shifted")
    )
    assert (pick(right)["value"], pick(shifted)["value"]) == (1, 0)
    assert right["run"] != shifted["run"]


def test_a_codec_takes_the_same_data(named, folder, tmp_path):
    write_files(folder, two_configs())
    given = ("codec", "opus:24k", "--metrics", "si_snr", "--out", tmp_path / "runs", "--json", "--data")
    runs = [earmark_cli(*given, f"{named},config={rest}").result for rest in ("high", "low,split=train")]
    ids = [ids_in(result) for result in runs]
    assert ids == [["c52", "c53", "c54", "c55"], ["c48", "c49", "c50", "c51"]]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.jsonl.gz", "t.gz"])
def test_a_gzipped_table_is_read_as_if_unpacked(folder, name):
    text = csv_of("audio", "{}.wav") if "csv" in name else jsonl_of("audio", "{}.wav")
    table = read_data(write_files(folder, {name: gzip.compress(text.encode())}) / name)
    assert [row.cells for row in table.rows] == [{"audio": f"{n}.wav", "label": PITCHES[n]} for n in FOUR]
    assert table.origin.name == "t"


def test_the_limit_on_size_counts_unpacked_bytes(folder, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 10_000)
    write_files(folder, {"t.csv.gz": gzip.compress(b"a,b\n" * 5000)})
    with pytest.raises(InputError, match=r"t\.csv\.gz, unpacked, holds more than the limit"):
        read_data(folder / "t.csv.gz")


def test_only_paths_move_when_the_tables_of_several_folders_are_joined(tmp_path):
    table = "file_name,text,noise_file_name\na.wav,play hello.mp3,the rain.wav\n"
    files = {"metadata.csv": table, "a.wav": pitch_bytes(0), "the rain.wav": pitch_bytes(1)}
    write_files(tmp_path, {f"{folder}/{name}": held for folder in "xy" for name, held in files.items()})
    assert [tuple(row.cells.values()) for row in read_data(tmp_path).rows] == [
        (f"{folder}/a.wav", "play hello.mp3", f"{folder}/the rain.wav") for folder in "xy"
    ]


def test_a_url_is_no_table_and_its_password_is_not_shown():
    with pytest.raises(InputError, match=r"^A table is not read from a URL") as refusal:
        read_data("http://anna:opensesame@127.0.0.1/a.csv")
    assert "opensesame" not in str(refusal.value)
