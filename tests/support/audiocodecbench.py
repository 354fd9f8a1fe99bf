"""Tiny copies of AudioCodecBench's data, each in its publisher's layout. Every builder returns its root."""

import io
import json
import tarfile

import pyarrow as pa
import soundfile

from tests.support.media import tone, write_audio

REPO = "LeBeGut/AudioCodecBench"
SPLITS = ("train", "validation", "test")
PITCH_HZ = {"train": 200, "validation": 400, "test": 800}
"""Each split's clips are tones of its own pitch, so that a test can hear which folder was read."""


def _one_hot(position):
    return [int(index == position) for index in range(50)]


# For each folder: the stem of its splits' folders, two files' names, and their cells in each label column.
HOSTED = {
    "EMO/EMO_dataset": ("EMO", ["2", "3"], {"labels": [[0.25, -0.5], [-0.125, 0.75]]}),
    "ESC50/ESC50_dataset": ("ESC50", ["1-100-A-0", "1-100-B-49"], {"labels": [0, 49]}),
    "GS/GS_dataset": ("GS", ["10.LOFI", "11.LOFI"], {"labels": ["Db minor", "C major"]}),
    "GTZAN/GTZAN_dataset": ("GTZAN", ["blues.00000", "rock.00001"], {"labels": ["blues", "rock"]}),
    "MELD/MELD_dataset": ("MELD", ["dia0_utt0", "dia0_utt1"], {"Emotion": ["joy", "anger"]}),
    "MTT/MTT_dataset": ("MTT", ["song-0-29", "song-30-59"], {"binary_label": [_one_hot(3), _one_hot(49)]}),
    "NSynth/NSynth_dataset": (
        "NSynth",
        ["bass_synthetic_033-022-050", "reed_acoustic_011-060-127"],
        {"instrument_family_str": ["bass", "reed"], "pitch": [22, 60]},
    ),
    "VocalSet/VocalSetSinger_dataset": (
        "VocalSet",
        ["f1_scales_a", "m11_scales_a"],
        {"labels": ["f1", "m11"]},
    ),
    "VocalSet/VocalSetTech_dataset": ("VocalSet", ["f1_belt_a", "f1_trill_a"], {"labels": ["belt", "trill"]}),
    "Vocalsound/Vocalsound_dataset": (
        "Vocalsound",
        ["f0003_0_laughter", "m0109_0_sniff"],
        {"labels": ["/m/01j3sz", "/m/07ppn3j"]},
    ),
}


def wav(hz, seconds=0.5, rate_hz=16000):
    file = io.BytesIO()
    soundfile.write(file, tone(hz, seconds, rate_hz), rate_hz, format="wav")
    return file.getvalue()


def save_to_disk(folder, rows, shards=1):
    """What the `datasets` library writes: Arrow streams, and a list of them."""
    folder.mkdir(parents=True, exist_ok=True)
    table, size = pa.Table.from_pylist(rows), -(-len(rows) // shards)
    names = [f"data-{index:05}-of-{shards:05}.arrow" for index in range(shards)]
    for index, name in enumerate(names):
        with pa.ipc.new_stream(folder / name, table.schema) as stream:
            stream.write_table(table.slice(index * size, size), max_chunksize=2)
    (folder / "state.json").write_text(json.dumps({"_data_files": [{"filename": name} for name in names]}))
    return folder


def write_hosted(root, folders=HOSTED):
    for folder in folders:
        stem, names, labels = HOSTED[folder]
        for split in SPLITS:
            rows = [
                {
                    "audio": {"bytes": wav(PITCH_HZ[split] + 20 * index), "path": f"{name}.wav"},
                    "audio_path": f"{stem}/audio/{name}.wav",
                    **{column: cells[index] for column, cells in labels.items()},
                }
                for index, name in enumerate(names)
            ]
            save_to_disk(root / folder / f"{stem}_{split}_dataset", rows, shards=2)
    return root


def write_tar(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def write_files(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return root


def write_libritts(root, subsets=("train-clean-100", "dev-other", "test-other"), *, packed=False):
    """Two utterances in each subset, whose speakers are 100, 101 and so on."""
    for speaker, subset in enumerate(subsets, start=100):
        files = {}
        for number in (1, 2):
            stem = f"LibriTTS/{subset}/{speaker}/7/{speaker}_7_000000_00000{number}"
            files[f"{stem}.wav"] = wav(speaker * number, rate_hz=24000)
            files[f"{stem}.normalized.txt"] = b"Chapter one."
            files[f"{stem}.original.txt"] = b"Chapter 1."
        if packed:
            write_tar(root / f"{subset}.tar.gz", files)
        else:
            write_files(root, files)
    return root


def write_gtzan(root):
    names = ("blues/blues.00000.wav", "blues/._blues.00000.wav", "rock/rock.00000.wav")
    return write_files(root, {f"genres/{name}": wav(300, rate_hz=22050) for name in names})


def write_emilia(root, shards=2):
    for shard in range(shards):
        stems = [f"EN_B{shard:05}_S00000_W00000{number}" for number in (0, 1)]
        members = {
            f"{stem}.mp3": _mp3(root / "Emilia" / "draft.mp3", 300 + 20 * shard + 10 * number)
            for number, stem in enumerate(stems)
        }
        members |= {
            f"{stem}.json": json.dumps({"id": stem, "text": " Hello there."}).encode() for stem in stems
        }
        write_tar(root / f"Emilia/EN/EN-B{shard:06}.tar", members)
    return root


def write_jamendo(root, duration_s=0.5):
    """Tracks 101, 102 and 103, one in each split. The lists claim that each lasts `duration_s`."""
    for track, split in enumerate(SPLITS, start=101):
        name = f"{track % 100:02}/{track}"
        write_audio(root / f"audio-low/{name}.low.mp3", tone(PITCH_HZ[split], 0.5))
        for subset in ("", "_genre", "_instrument", "_moodtheme", "_top50tags"):
            row = [f"track_{track:07}", f"artist_{track:06}", "album_000001", f"{name}.mp3", str(duration_s)]
            text = "TRACK_ID\tARTIST_ID\tALBUM_ID\tPATH\tDURATION\tTAGS\r\n"
            text += "\t".join([*row, f"tag{subset}---a", f"tag{subset}---b"]) + "\r\n"
            write_files(root, {f"data/splits/split-0/autotagging{subset}-{split}.tsv": text})
    return root


def write_common_voice(root):
    """In each list, a clip to keep and one that is said to last over 20 s."""
    folder, durations = root / "cv-corpus-18.0-2024-06-14" / "en", "clip\tduration[ms]\n"
    for split, listing in zip(SPLITS, ("train", "dev", "test"), strict=True):
        write_audio(folder / f"clips/{listing}.mp3", tone(PITCH_HZ[split], 0.5))
        text = "client_id\tpath\tsentence_id\tsentence\tup_votes\tlocale\tsegment\n"
        text += f'{listing}-voice\t{listing}.mp3\t1\t"Stop, he said.\t2\ten\t\n'
        text += f"{listing}-voice\t{listing}-long.mp3\t2\tGo on.\t2\ten\t\n"
        durations += f"{listing}.mp3\t500\n{listing}-long.mp3\t20001\n"
        write_files(folder, {f"{listing}.tsv": text})
    write_files(folder, {"clip_durations.tsv": durations})
    return root


def write_protocol(root):
    """All that `--data audiocodecbench=ROOT` reads."""
    for write in (write_hosted, write_libritts, write_emilia, write_common_voice):
        write(root)
    write_jamendo(root / "mtg-jamendo-dataset")
    return root


def _mp3(draft, hz):
    data = write_audio(draft, tone(hz, 0.5)).read_bytes()
    draft.unlink()
    return data
