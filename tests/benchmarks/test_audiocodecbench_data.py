import json
import shutil
import sys

import numpy as np
import pyarrow as pa
import pytest

from earmark.benchmarks.audiocodecbench.own_data import own_corpus
from earmark.benchmarks.audiocodecbench.registry import CORPUS_NAMES, find_corpora
from earmark.benchmarks.base import LoadOptions, ManualStepError
from earmark.data.clips import read_clip
from earmark.data.reader import Location
from earmark.errors import InputError, ItemError
from earmark.media.audio import decode_audio
from tests.support import audiocodecbench as fixtures
from tests.support.audiocodecbench import PITCH_HZ, REPO, SPLITS, save_to_disk, wav, write_files
from tests.support.hub import serve_hub
from tests.support.media import tone
from tests.support.shared import shared_data

# The kind, window, batch and number of classes, and the first item's target.
TASKS = {
    "emo": ("regression", 9, 32, 2, [0.25, -0.5]),
    "gtzan": ("classification", 10, 8, 10, "blues"),
    "gs": ("classification", 10, 8, 24, "Db minor"),
    "mtt": ("tagging", 10, 64, 50, ["tag-03"]),
    "mtggenre": ("tagging", 10, 4, 0, ["tag_genre---a", "tag_genre---b"]),
    "mtginstrument": ("tagging", 10, 8, 0, ["tag_instrument---a", "tag_instrument---b"]),
    "mtgmoodtheme": ("tagging", 10, 8, 0, ["tag_moodtheme---a", "tag_moodtheme---b"]),
    "mtgtop50": ("tagging", 10, 8, 0, ["tag_top50tags---a", "tag_top50tags---b"]),
    "nsynthi": ("classification", 4, 256, 11, "bass"),
    "nsynthp": ("classification", 4, 256, 128, "22"),
    "vocalsetsinger": ("classification", 3, 256, 20, "f1"),
    "vocalsettech": ("classification", 3, 256, 10, "belt"),
    "esc50": ("classification", 5, 128, 50, "0"),
    "vocalsound": ("classification", 10, 32, 6, "/m/01j3sz"),
    "meld": ("classification", 8, 64, 7, "joy"),
    "commonvoice": ("ctc", None, 4, 0, '"Stop, he said.'),
}
ESC50 = "ESC50/ESC50_dataset"


@pytest.fixture(scope="module")
def protocol(tmp_path_factory):
    return fixtures.write_protocol(tmp_path_factory.mktemp("protocol"))


@pytest.fixture(autouse=True)
def hub(protocol, tmp_path, monkeypatch):
    """Stands in for every public source, so that no test can reach a real one."""
    repos = {REPO: protocol, "amphion/Emilia-Dataset": protocol, "open/slr": tmp_path / "openslr"}
    with serve_hub(repos, tmp_path, monkeypatch) as served:
        url = served.url_of("open/slr", "").rstrip("/")
        monkeypatch.setattr("earmark.benchmarks.audiocodecbench.corpora.libritts.URL", url)
        yield served


@pytest.fixture
def table(tmp_path):
    def find(labels, splits=("train", "dev", "test"), column="label", **columns):
        rows = [
            {"audio": f"{index}.wav", column: label} | ({"split": splits[index]} if splits else {})
            for index, label in enumerate(labels)
        ]
        (tmp_path / "sounds.json").write_text(json.dumps(rows))
        return only(tmp_path / "sounds.json", **columns)

    return find


def only(source, **columns):
    [corpus] = find_corpora(source, columns)
    return corpus


def items_of(corpus, **where):
    return corpus.benchmark.load(LoadOptions(corpus.local, where)).items


def notes_of(corpus):
    return " ".join(corpus.benchmark.load(LoadOptions(corpus.local)).notes)


def pitch_hz(item):
    audio = decode_audio(read_clip(item.clips[0]))
    return np.abs(np.fft.rfft(audio.samples)).argmax() / audio.duration_s


@pytest.mark.parametrize("task", TASKS)
def test_each_task_has_its_protocol_and_reads_each_split_from_its_own_folder(task, protocol):
    corpus = only(f"audiocodecbench/{task}={protocol}")
    items, probe = items_of(corpus), corpus.probe
    declared = (probe.kind, probe.window_s, probe.batch_size, len(probe.target_names))
    assert (*declared, items[0].source["target"]) == TASKS[task]
    assert (corpus.name, corpus.axes) == (f"audiocodecbench/{task}", ("probes",))
    assert len({item.id for item in items}) == len(items)
    assert {item.tags["split"] for item in items} == set(SPLITS)
    for item in items:
        assert pitch_hz(item) == pytest.approx(PITCH_HZ[item.tags["split"]], abs=25)


def test_the_whole_protocol_is_found_without_a_request(hub):
    corpora = find_corpora("audiocodecbench", {})
    assert {corpus.name: corpus.axes for corpus in corpora if not corpus.probe} == {
        "libritts": ("reconstruction", "stability"),
        "libritts-perplexity": ("perplexity",),
        "gtzan": ("reconstruction", "stability"),
        "emilia": ("perplexity",),
        "mtg-jamendo": ("perplexity",),
    }
    assert [c.name for c in corpora if c.probe] == [f"audiocodecbench/{task}" for task in TASKS]
    assert corpora[0].axis_limits == {"stability": 1200}
    assert all(find_corpora(name, {}) for name in CORPUS_NAMES)
    assert hub.requests == []


@pytest.mark.parametrize("prefix", ["audiocodecbench=", ""])
def test_a_copy_of_the_whole_protocol_loads_without_a_request(prefix, protocol, hub):
    corpora = find_corpora(f"{prefix}{protocol}", {})
    assert len(corpora) == 21
    assert all(pitch_hz(items_of(corpus)[0]) > 0 for corpus in corpora)
    assert hub.requests == []


def test_what_a_copy_lacks_is_a_manual_step_and_never_a_download(tmp_path, hub):
    for corpus in find_corpora(f"audiocodecbench={tmp_path}", {}):
        with pytest.raises(ManualStepError):
            items_of(corpus)
    assert hub.requests == []


@pytest.mark.parametrize("name", ["mtg-jamendo", "audiocodecbench/mtgtop50", "audiocodecbench/commonvoice"])
def test_audio_that_no_one_may_rehost_names_its_manual_step(name):
    with pytest.raises(ManualStepError, match=r"https://.*--data"):
        items_of(only(name))


def test_a_hosted_task_downloads_only_the_splits_that_are_wanted(hub):
    dataset = only("audiocodecbench/esc50").benchmark.load(LoadOptions(where={"split": ["test"]}))
    assert [pitch_hz(item) for item in dataset.items] == [800, 820]
    assert {name.rpartition("/")[0] for name in hub.downloads} == {f"{ESC50}/ESC50_test_dataset"}
    assert (dataset.revision, dataset.items[0].clips[0].repo) == (hub.commit, f"{REPO}@{hub.commit}")


@pytest.mark.parametrize("folder", ["ESC50", ESC50])
def test_a_tasks_own_folder_is_recognised(folder, protocol):
    corpus = only(protocol / folder)
    assert (corpus.name, len(items_of(corpus))) == ("audiocodecbench/esc50", 6)


def test_a_validation_folder_may_be_called_valid(tmp_path):
    folder = fixtures.write_hosted(tmp_path, [ESC50]) / ESC50
    (folder / "ESC50_validation_dataset").rename(folder / "ESC50_valid_dataset")
    assert len(items_of(only(folder), split=["validation"])) == 2


def test_a_missing_training_folder_is_never_replaced_by_another(tmp_path):
    folder = fixtures.write_hosted(tmp_path, [ESC50]) / ESC50
    shutil.rmtree(folder / "ESC50_train_dataset")
    with pytest.raises(ManualStepError, match="ESC50_train_dataset"):
        items_of(only(folder))


def test_a_label_outside_the_task_is_named_with_its_row(tmp_path):
    folder = fixtures.write_hosted(tmp_path, [ESC50]) / ESC50
    save_to_disk(folder / "ESC50_test_dataset", [{"audio": wav(100), "audio_path": "a.wav", "labels": 50}])
    with pytest.raises(InputError, match='row 1: "50" is not one of the 50 classes'):
        items_of(only(folder))


@pytest.mark.parametrize(
    ("task", "clusters"), [("esc50", 1), ("mtt", 1), ("meld", 1), ("nsynthi", 2), ("gs", 2)]
)
def test_clips_of_one_recording_share_a_cluster(task, clusters, protocol):
    items = items_of(only(f"audiocodecbench/{task}={protocol}"), split=["test"])
    assert len({item.cluster for item in items}) == clusters


def test_libritts_is_scored_on_test_other_without_downloading_the_training_set(tmp_path, hub):
    fixtures.write_libritts(tmp_path / "openslr", packed=True)
    scored, modelled = find_corpora("libritts", {})
    first = items_of(scored)[0]
    assert (first.id, first.references, first.cluster) == ("102_7_000000_000001", ("Chapter one.",), "102")
    assert (pitch_hz(first), hub.downloads) == (102, ["test-other.tar.gz"])
    splits = {item.cluster: item.tags["split"] for item in items_of(modelled)}
    assert splits == {"100": "train", "101": "validation", "102": "test"}


def test_a_copy_of_libritts_with_other_subsets_says_what_it_used(tmp_path):
    scored, modelled = find_corpora(
        fixtures.write_libritts(tmp_path, ["dev-clean"]) / "LibriTTS/dev-clean", {}
    )
    assert "this is dev-clean" in notes_of(scored)
    assert [item.tags.get("split") for item in items_of(modelled)] == [None, None]
    with pytest.raises(InputError, match="There are: dev-clean"):
        items_of(scored, subset=["test-clean"])


def test_gtzan_is_the_benchmarks_test_split_or_all_of_an_original_copy(tmp_path):
    assert [pitch_hz(item) for item in items_of(only("gtzan"))] == [800, 820]
    original = only(fixtures.write_gtzan(tmp_path / "copy"))
    assert (original.name, original.domain) == ("gtzan", "music")
    assert [item.tags for item in items_of(original)] == [{"genre": "blues"}, {"genre": "rock"}]


def test_emilia_takes_its_first_shards_or_those_that_are_named(tmp_path, hub):
    hub.repos["amphion/Emilia-Dataset"] = fixtures.write_emilia(tmp_path / "emilia", shards=6)
    first = items_of(only("emilia"), shard=["EN-B000005"])[0]
    assert (first.references, first.cluster) == (("Hello there.",), "EN_B00005_S00000")
    assert hub.downloads == ["Emilia/EN/EN-B000005.tar"]
    assert "first 4 of 6 shards" in notes_of(only("emilia"))


def test_emilias_terms_are_a_manual_step(hub):
    hub.gated.add("amphion/Emilia-Dataset")
    with pytest.raises(ManualStepError, match="Accept its terms"):
        items_of(only("emilia"))


def test_jamendo_is_probed_on_its_first_150_seconds_and_modelled_on_15(tmp_path):
    clone = fixtures.write_jamendo(tmp_path / "clone", duration_s=200.4)
    assert {item.clips[0].end_s for item in items_of(only(f"audiocodecbench/mtggenre={clone}"))} == {150}
    crops = [item.clips[0] for item in items_of(only(f"mtg-jamendo={clone}"))]
    assert all(0 <= clip.start_s == clip.end_s - 15 <= 185.4 for clip in crops)
    assert len({clip.start_s for clip in crops}) > 1


def test_tracks_that_a_copy_of_jamendo_lacks_are_counted(tmp_path):
    shutil.rmtree(fixtures.write_jamendo(tmp_path) / "audio-low/01")
    assert "lacks 1 of the 3 tracks" in notes_of(only(f"mtg-jamendo={tmp_path}"))


def test_common_voice_leaves_out_clips_of_over_20_seconds(protocol):
    corpus = only(f"audiocodecbench/commonvoice={protocol}")
    assert [item.cluster for item in items_of(corpus)] == ["train-voice", "dev-voice", "test-voice"]
    assert "3 over 20 s" in notes_of(corpus)


def test_a_plain_folder_gives_its_audio_with_transcripts_and_splits(tmp_path):
    files = {"train/a.wav": wav(100), "train/a.txt": "Hello\n", "test/b/c.WAV": wav(200), "test/._d.wav": ""}
    folder = write_files(tmp_path / "calls", files)
    (folder / "test/loop").symlink_to(folder)
    corpus = only(folder)
    assert (corpus.name, corpus.axes) == ("calls", ("reconstruction", "stability", "perplexity"))
    assert [(item.id, item.references, item.tags["split"]) for item in items_of(corpus)] == [
        ("test/b/c.WAV", (), "test"),
        ("train/a.wav", ("Hello",), "train"),
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' file names are always Unicode")
def test_a_recording_whose_name_is_not_utf_8_is_named(tmp_path):
    with pytest.raises(InputError, match=r"the name of caf\?\.wav is not UTF-8"):
        only(write_files(tmp_path, {"a.wav": wav(100), "caf\udce9.wav": wav(200)}))


def test_one_recording_is_a_corpus(tmp_path):
    [item] = items_of(only(write_files(tmp_path, {"a=b.wav": wav(100)}) / "a=b.wav"))
    assert pitch_hz(item) == 100


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ("LibriTTS", "Did you mean libritts"),
        ("esc50", "Did you mean audiocodecbench/esc50"),
        ("gtzan=", "there is no folder"),
        ("gtzan=absent", 'there is no folder "absent"'),
        ("", "neither a file"),
        (".", "holds no audio files"),
    ],
)
def test_a_source_that_is_not_there_is_explained(source, fault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=fault):
        find_corpora(source, {})


@pytest.mark.parametrize(
    ("labels", "kind", "names", "first"),
    [
        (["dog", "cat", "dog"], "classification", ("cat", "dog"), "dog"),
        ([2, 1, 2], "classification", ("1", "2"), "2"),
        ([["b", "a"], [], ["c"]], "tagging", ("a", "b", "c"), ["b", "a"]),
        (["b | a", "", "c"], "tagging", ("a", "b", "c"), ["b", "a"]),
        ([[0, 1], [1, 1], [0, 0]], "tagging", ("label-0", "label-1"), ["label-1"]),
        ([2, 0.5, -1], "regression", ("label",), [2]),
        (["[0.5, 1]", "[0, 0]", "[1, 2]"], "regression", ("label-0", "label-1"), [0.5, 1]),
    ],
)
def test_the_labels_of_an_own_table_decide_the_task(labels, kind, names, first, table):
    corpus = table(labels)
    items = items_of(corpus)
    assert (corpus.probe.kind, corpus.probe.target_names, items[0].source["target"]) == (kind, names, first)
    assert tuple(item.tags["split"] for item in items) == SPLITS
    assert f'The probe is {kind}, of "label"' in notes_of(corpus)


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        (["dog", "", "cat"], "is empty"),
        ([0.5, "n/a", 1.5], "a number"),
        ([[0.5, 1], [1], [0, 1]], "2 numbers"),
    ],
)
def test_a_label_that_does_not_fit_is_refused(labels, fault, table):
    with pytest.raises(InputError, match=fault):
        table(labels)


def test_transcripts_with_splits_are_a_ctc_task(table):
    corpus = table(["你好", "再见", "谢谢"], column="text")
    first = items_of(corpus)[0]
    assert (corpus.probe.kind, first.references, first.source["target"]) == ("ctc", ("你好",), "你好")


def test_without_splits_only_a_named_label_column_makes_a_task(table):
    assert table("abc", splits=None).axes == ("reconstruction", "stability", "perplexity")
    assert table("abc", splits=None, label="label").probe.kind == "classification"


def test_splits_that_leave_nothing_to_train_on_are_ignored(table):
    corpus = table("abc", splits=["test"] * 3)
    assert (corpus.probe, items_of(corpus)[0].tags) == (None, {})
    assert "splits are ignored" in notes_of(corpus)


def test_validation_stands_in_for_a_missing_test_split(table):
    assert [item.tags["split"] for item in items_of(table("ab", splits=["Train", "val"]))] == [
        "train",
        "test",
    ]


def test_an_unknown_split_is_refused_unless_the_column_is_switched_off(table):
    with pytest.raises(InputError, match='split "fold1" is not train'):
        table("ab", splits=["train", "fold1"])
    assert table("ab", splits=["train", "fold1"], split="").probe is None


def test_the_audio_column_alone_is_enough(tmp_path):
    folder = write_files(tmp_path / "birds", {"labels.csv": "audio\na.wav\n", "a.wav": wav(100)})
    corpus = only(folder / "labels.csv")
    assert (corpus.name, corpus.domain, pitch_hz(items_of(corpus)[0])) == ("birds-labels", None, 100)


def test_the_spoken_digits_are_ctc_unless_a_label_is_named():
    digits = shared_data("audio/fsdd/labels.csv")
    assert only(digits).probe.kind == "ctc"
    first = items_of(only(digits, label="digit"))[0]
    assert (first.source["target"], first.references, first.cluster) == ("0", ("zero",), "george")


@pytest.mark.parametrize(
    "cell",
    [
        wav,
        lambda hz: {"bytes": wav(hz), "path": "a.wav"},
        lambda hz: {"array": tone(hz, 0.5).tolist(), "sampling_rate": 16000},
    ],
    ids=["bytes", "file", "samples"],
)
def test_a_saved_data_set_with_a_folder_for_each_split_is_an_own_table(cell, tmp_path):
    for split, pitches in {"test": [600], "train": [100, 200, 300, 400, 500]}.items():
        save_to_disk(tmp_path / "saved" / split, [{"audio": cell(hz), "label": hz} for hz in pitches])
    items = items_of(only(write_files(tmp_path / "saved", {"dataset_dict.json": "{}"})))
    assert [pitch_hz(item) for item in items] == [600, 100, 200, 300, 400, 500]
    assert [item.tags["split"] for item in items] == ["test"] + ["train"] * 5
    assert len({item.id for item in items}) == 6
    assert not any(item.cluster for item in items)


def test_arrow_audio_is_not_read_into_memory(tmp_path):
    saved = save_to_disk(tmp_path / "saved", [{"audio": {"bytes": wav(100, seconds=30), "path": None}}] * 8)
    before = pa.total_allocated_bytes()
    assert pitch_hz(items_of(only(saved))[-1]) == 100
    assert pa.total_allocated_bytes() - before < 100_000


def test_a_shard_that_was_cut_off_is_reported(tmp_path):
    saved = save_to_disk(tmp_path / "saved", [{"audio": wav(100)}])
    [item], [shard] = items_of(only(saved)), saved.glob("*.arrow")
    shard.write_bytes(shard.read_bytes()[:1000])
    with pytest.raises(ItemError, match="not a whole Arrow file"):
        read_clip(item.clips[0])
    with pytest.raises(InputError, match="not a whole Arrow file"):
        only(saved)


@pytest.mark.parametrize("listing", ["[]", "{", '{"_data_files": [{"filename": "../other.arrow"}]}'])
def test_a_bad_list_of_shards_is_refused(listing, tmp_path):
    with pytest.raises(InputError, match=r"state\.json"):
        only(write_files(tmp_path / "saved", {"state.json": listing}))


@pytest.mark.parametrize(
    "layout",
    [
        "ESC50/ESC-50/{}",
        "ESC50/esc50_{}",
        "ESC50/ESC50_dataset/v2/environment.{}.arrow",
        "ESC50/ESC50_{}_dataset/train",
        "sound/esc-50/{}_set",
    ],
)
def test_a_hosted_tasks_folders_are_found_in_the_hubs_own_listing(layout, hub, tmp_path):
    root = hub.repos[REPO] = fixtures.write_hosted(tmp_path / "hosted", [ESC50, "GS/GS_dataset"])
    for split in SPLITS:
        (root / layout.format(split)).parent.mkdir(parents=True, exist_ok=True)
        (root / ESC50 / f"ESC50_{split}_dataset").rename(root / layout.format(split))
    for source in ["audiocodecbench/esc50", *([root / "ESC50"] if layout.startswith("ESC50/") else [])]:
        corpus = only(source if isinstance(source, str) else f"audiocodecbench/esc50={source}")
        heard = [(item.tags["split"], pitch_hz(item)) for item in items_of(corpus)[::2]]
        assert heard == list(PITCH_HZ.items())


def test_two_tasks_on_one_corpus_keep_their_own_folders(hub, tmp_path):
    folders = ["VocalSet/VocalSetSinger_dataset", "VocalSet/VocalSetTech_dataset"]
    root = hub.repos[REPO] = fixtures.write_hosted(tmp_path / "hosted", folders)
    for folder, name in zip(folders, ("singer_id", "techniques"), strict=True):
        (root / folder).rename(root / "VocalSet" / name)
    firsts = [items_of(only(f"audiocodecbench/vocalset{task}"))[0] for task in ("singer", "tech")]
    assert [item.tags["label"] for item in firsts] == ["f1", "belt"]


def test_of_two_folders_for_one_split_only_the_usual_one_is_taken_unasked(tmp_path):
    folder = fixtures.write_hosted(tmp_path, [ESC50]) / ESC50
    shutil.copytree(folder / "ESC50_train_dataset", folder / "ESC50_test_old")
    assert pitch_hz(items_of(only(tmp_path), split=["test"])[0]) == PITCH_HZ["test"]
    (folder / "ESC50_test_dataset").rename(folder / "ESC50_test_new")
    with pytest.raises(InputError, match=r"several test splits .*ESC50_test_new, .*ESC50_test_old"):
        items_of(only(tmp_path))


@pytest.mark.parametrize(
    ("text", "references"),
    [("0 46797 She had your suit.", ()), ("0.00\t1.25\tdog", ()), ("20 30 or more", ("20 30 or more",))],
)
def test_timed_labels_beside_recordings_are_no_transcripts(tmp_path, text, references):
    (tmp_path / "a.wav").write_bytes(b"RIFF")
    (tmp_path / "a.txt").write_text(text)
    (item,) = own_corpus(Location(tmp_path), {}).benchmark.load(LoadOptions()).items
    assert item.references == references
