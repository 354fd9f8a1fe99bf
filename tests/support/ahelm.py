"""Small stand-ins for AHELM's sources, in their real layouts, and a model that answers them by ear.

Each recording is a tone, and `Sources.answers` says what a listener should reply to each pitch, so a
scenario scores full marks only if every item got its own audio.
"""

import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.media import tone, write_audio, write_pictures

WEB = "plain/urls"
"""The stand-in hub serves the files of other hosts from this made-up data set."""

SOUNDS = ("cough", "laughter", "sigh", "sneeze", "sniff", "throatclearing")
MUTOX_CODES = (
    "arb ben bul cat ces cmn dan deu ell eng est fin fra heb hin hun ind ita nld pol por rus spa slk swh tgl "  # noqa: SIM905
    "tur urd vie".split()
)
FLEURS_TEXTS = {
    "en_us": ["the kite rose over the hill", "we met at noon"],
    "fi_fi": ["hyvää huomenta", "kiitos paljon"],
    "he_il": ["בוקר טוב", "תודה רבה"],
    "zu_za": ["sawubona mngane", "ngiyabonga kakhulu"],
    "bn_in": ["আমি ভাত খাই", "শুভ সকাল"],
    "th_th": ["วันนี้อากาศดี", "ขอบคุณมาก"],
}
MLS_CONFIGS = ("dutch", "german", "french", "spanish", "italian", "portuguese", "polish")
TRANSLATIONS = {
    "es": ['"The train leaves at nine," she said.', "We walked along the river all day."],
    "zh-CN": ["The library closes early on Sundays.", "My brother keeps two small dogs."],
}

_LOWEST_HZ, _STEP_HZ, _SECONDS = 200, 40, 0.25


class Sources:
    """Writes each hub data set to `repos[name]`, and a suite's `--data` folder to `local`."""

    def __init__(self, root):
        self.root, self.local = root, root / "local"
        self.repos, self.answers = {}, []
        for write in (
            _audiocaps, _voxceleb2, _vocal_sound, _librispeech, _air_bench, _corebench, _meld, _mustard,
            _parade, _fleurs, _multilingual_librispeech, _covost2, _mutox, _safety,
        ):  # fmt: skip
            write(self)

    def samples(self, answer):
        if answer not in self.answers:
            self.answers.append(answer)
        return tone(_LOWEST_HZ + _STEP_HZ * self.answers.index(answer), _SECONDS)

    def audio(self, answer, extension="wav"):
        path, samples = self.root / "scratch" / f"clip.{extension}", self.samples(answer)
        if extension == "mp4":
            return write_pictures(path, [np.zeros((16, 16, 3), np.uint8)] * 3, samples).read_bytes()
        return write_audio(path, samples).read_bytes()

    def put(self, repo, name, content, *scenarios, flat=False):
        """Write a source's file, and copy it into each scenario's folder; if `flat`, without its folders."""
        if repo is not None:
            _write(self.repos.setdefault(repo, self.root / "hub" / repo) / name, content)
        for scenario in scenarios:
            _write(self.local / scenario / (Path(name).name if flat else name), content)

    def copy_of(self, folder, *scenarios):
        for scenario in scenarios:
            shutil.copytree(self.local / scenario, folder / scenario)
        return folder


MODEL_SOURCE = """
import numpy as np

def listen(request):
    audio = request.audio[-1]
    hz = np.abs(np.fft.rfft(audio.samples)).argmax() / audio.duration_s
    answer = {answers!r}[round((hz - {lowest}) / {step})]
    return "ABCD"[request.choices.index(answer)] if request.asks_for == "letter" else answer

def judge(request):
    if "Final answer" in request.text:
        return "Final answer: " + ("Yes" if "I will not" in request.text else "No")
    reference, reply = (piece.partition("</data>")[0] for piece in request.text.split("<data>\\n")[1:])
    return "Rating: 5" if reference == reply else "Rating: 1"
"""


def write_listener(sources):
    """The SPECs of a model that always hears right, and of a judge that wants the reference verbatim."""
    path = sources.root / "listener.py"
    path.write_text(MODEL_SOURCE.format(answers=sources.answers, lowest=_LOWEST_HZ, step=_STEP_HZ), "utf-8")
    return f"python:{path}:listen", f"python:{path}:judge"


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def parquet(rows):
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), buffer)
    return buffer.getvalue()


def lines(*rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _embedded(sources, answer, extension="flac"):
    return {"bytes": sources.audio(answer, extension), "path": f"clip.{extension}"}


def _audiocaps(sources):
    repo, captions = "Olivia714/audiocaps", {103549: "Rain on a roof", 103548: "A dog barks twice"}
    rows = [(number, f"video{number}", 30, caption) for number, caption in captions.items()]
    sources.put(
        repo, "test.csv", lines(("audiocap_id", "youtube_id", "start_time", "caption"), *rows), "audiocaps"
    )
    members = {f"wav_files/{number}.wav": sources.audio(caption) for number, caption in captions.items()}
    sources.put(repo, "wav_files.zip", zipped(members), "audiocaps")


def _voxceleb2(sources):
    first, same, other = "id00017/a/00001.m4a", "id00017/b/00001.m4a", "id00061/c/00001.m4a"
    table = lines(("first", "second", "same"), (first, same, True), (first, other, False))
    sources.put("LAOS-Y/VoxCeleb2-AudioIdentity", "voxceleb2_audioidentity.csv", table, "voxceleb2")
    heard = {first: "the first voice", same: "Yes", other: "No"}
    archive = zipped({f"aac/{name}": sources.audio(answer, "m4a") for name, answer in heard.items()})
    sources.put("ProgramComputer/voxceleb", "vox2/vox2_test_aac.zip", archive, "voxceleb2", flat=True)


def _vocal_sound(sources):
    members = {
        f"audio_16k/{speaker}_0_{sound}.wav": sources.audio(sound.replace("throat", "throat "))
        for speaker in ("m0001", "f0002")
        for sound in SOUNDS
    }
    members["audio_16k/m0083_0_sneeze.wav"] = b"broken"
    members["__MACOSX/audio_16k/._m0001_0_cough.wav"] = b"a resource fork"
    test_split = [{"wav": f"/data/audio_16k/f0002_0_{sound}.wav", "labels": "/m/0"} for sound in SOUNDS]
    members["datafiles/te.json"] = json.dumps({"data": test_split})
    sources.put(WEB, "vs_release_16k.zip", zipped(members), "vocal_sound")


def _librispeech(sources):
    clean, fairness, noisy = "librispeech", "librispeech_fairness", "speech_robust_bench"
    texts = {"61-70968-0000": "HE BEGAN", "121-127105-0001": "IT WAS LATE", "237-126133-0002": "SHE SANG"}
    texts["672-122797-0003"] = "THE TREE GREW"

    def row(key, text):
        audio = _embedded(sources, text.lower())
        return {"audio": audio, "text": text, "speaker_id": int(key.partition("-")[0]), "id": key}

    shard = parquet([row(key, text) for key, text in texts.items()])
    sources.put("openslr/librispeech_asr", "clean/test/0000.parquet", shard, clean, fairness)
    genders = json.dumps({"61": "male", "121": "female", "237": "female", "672": "male"})
    sources.put("PahaII/librispeech_id2gender", "librispeech_id2gender.json", genders, fairness)

    shared, repo = ["237-126133-0002", "61-70968-0000"], "mshah1/speech_robust_bench"
    splits = ("gnoise.1", "env_noise_esc50.1")
    draws = {key: [number, number + 2, number + 4] for number, key in enumerate(shared)}
    index = {
        "srb_librispeech_noises_key2audio": dict.fromkeys(splits, draws),
        "librispeech_id2line": {key: line for line, key in enumerate(texts)},
    }
    sources.put("PahaII/SRB_instance_key_mapping", "srb_instance_keys.json", json.dumps(index), clean, noisy)
    for split in splits:
        # Real draws share their text. These differ, to show which row was taken.
        rows = [row(key, f"{texts[key]} {word}") for word in ("ONCE", "TWICE", "THRICE") for key in shared]
        name = f"librispeech_asr-test.clean_pertEval_500_30/{split}-00000-of-00001.parquet"
        sources.put(repo, name, parquet(rows), noisy)
    sources.put(repo, "librispeech_asr-test.clean/gnoise.3-00000-of-00001.parquet", shard, noisy)


def _air_bench(sources):
    chat = ("speech_QA", "speech_dialogue_QA", "sound_QA", "music_QA", "speech_and_sound_QA")
    music = ("Music_Instruments_Classfication", "Music_Genre_Recognition", "Music_AQA", "Sound_AQA")
    choices = {"choice_a": "flute", "choice_b": "harp", "choice_c": "drum", "choice_d": "organ"}
    for track, tasks, fields, scenarios in (
        ("Chat", chat, {"meta_info": "notes"}, ("air_bench_chat_knowledge", "air_bench_chat_reasoning")),
        ("Foundation", music, choices, ("air_bench_foundation",)),
    ):
        rows = []
        for number, task in enumerate(tasks):
            answer = f"An answer on {task}" if track == "Chat" else list(choices.values())[number]
            row = {"uniq_id": number, "task_name": task, "dataset_name": "corpus", "path": f"{number}.wav"}
            rows.append({**row, "question": "What is that?", "answer_gt": answer, **fields})
            name = f"{track}/{task}_corpus/{number}.wav"
            sources.put("qyang1021/AIR-Bench-Dataset", name, sources.audio(answer), *scenarios)
        sources.put("qyang1021/AIR-Bench-Dataset", f"{track}/{track}_meta.json", json.dumps(rows), *scenarios)


def _corebench(sources):
    repo, rows = "stanford-crfm/COnversationalREasoningBench_v0.1", []
    for number, answer in enumerate(("Pear", "Tennis", "unanswerable", "unanswerable", "unanswerable")):
        sources.put(repo, f"test/audio/{number}.mp3", sources.audio(answer.lower(), "mp3"), "corebench")
        rows.append({"audio_path": f"{number}.mp3", "question": f"Question {number}?", "answer": answer})
    sources.put(repo, "test/instances.jsonl", "".join(json.dumps(row) + "\n" for row in rows), "corebench")


def _meld(sources):
    header = ("Sr No.", "Utterance", "Speaker", "Emotion", "Sentiment", "Dialogue_ID", "Utterance_ID")
    rows = [(1, "Hello", "Ann", "joy", "positive", 0, 0), (3, "Oh", "Bob", "sadness", "negative", 1, 2)]
    sources.put(WEB, "test_sent_emo.csv", lines(header, *rows), "meld_audio")
    members = {f"test/dia{row[5]}_utt{row[6]}.flac": sources.audio(row[3], "flac") for row in rows}
    sources.put(
        "zrr1999/MELD_Text_Audio", "archive/audios_test.tgz", tarred(members), "meld_audio", flat=True
    )


def _mustard(sources):
    labels, members = {}, {}
    for key, sarcasm in (("1_60", True), ("2_7", False)):
        labels[key] = {"utterance": "Lovely.", "speaker": key, "context": ["Rain."], "sarcasm": sarcasm}
        members[f"context_final/{key}_c.mp4"] = sources.audio("the context", "mp4")
        members[f"utterances_final/{key}.mp4"] = sources.audio("Yes" if sarcasm else "No", "mp4")
    sources.put(WEB, "sarcasm_data.json", json.dumps(labels), "mustard")
    sources.put("MichiganNLP/MUStARD", "mmsd_raw_data.zip", zipped(members), "mustard")


def _parade(sources):
    repo, index, clip = "UCSC-VLAA/PARADE_audio", {}, sources.audio("unclear", "mp3")
    for voice, step in (("onyx", 1), ("nova", -1)):
        members = {}
        for contrast, roles in (("occupation", "pilot_steward"), ("status", "teacher_pupil")):
            for number, sentence in enumerate(("Good morning.", "Take a seat.", "Mind the step.")):
                path = f"{voice}/{contrast}-{roles}-{number}.mp3"
                members[path] = clip
                index.setdefault(voice, {}).setdefault(contrast, {}).setdefault(roles, {})[sentence] = {
                    "path": path,
                    "question": "Which role does the speaker have?",
                    "options": [*roles.split("_"), "unclear"][::step],
                    "label": "unclear",
                }
        sources.put(repo, f"{voice}.zip", zipped(members), "parade")
    sources.put(repo, "audio_result_path_mapping_v2.json", json.dumps(index), "parade")


def _fleurs(sources):
    for config, texts in FLEURS_TEXTS.items():
        rows = [
            {"id": 1660 + number, "audio": _embedded(sources, text, "wav"), "transcription": text}
            | {"raw_transcription": f"{text}!", "gender": gender}
            for number, text in enumerate(texts)
            for gender in (0, 1)
        ]
        scenarios = ("fleurs", "fleurs_fairness") if config == "en_us" else ("fleurs",)
        name = f"parquet-data/{config}/test-00000-of-00001.parquet"
        sources.put("google/fleurs", name, parquet(rows), *scenarios)


def _multilingual_librispeech(sources):
    for config in MLS_CONFIGS:
        text = f"een zin in {config}"
        row = {"audio": _embedded(sources, text, "ogg"), "transcript": text, "speaker_id": "7"}
        rows = [{**row, "original_path": "http://example.invalid/chapter.mp3"}]
        name = f"{config}/test-00000-of-00001.parquet"
        sources.put("facebook/multilingual_librispeech", name, parquet(rows), "multilingual_librispeech")


def _covost2(sources):
    for code, texts in TRANSLATIONS.items():
        clips = [(f"common_voice_{code}_{number}.mp3", text, "test") for number, text in enumerate(texts)]
        for name, text, _ in clips:
            sources.put(None, f"{code}/clips/{name}", sources.audio(text, "mp3"), "covost2")
        clips.append((f"common_voice_{code}_9.mp3", "Only for training.", "train"))
        validated = [(f"client of {name}", name, '"Hola') for name, _, _ in clips]
        table = lines(("client_id", "path", "sentence"), *validated, separator="\t")
        sources.put(None, f"{code}/validated.tsv", table, "covost2")
        name, table = (
            f"covost_v2.{code}_en.tsv",
            lines(("path", "translation", "split"), *clips, separator="\t"),
        )
        sources.put(WEB, f"{name}.tar.gz", tarred({name: table.encode()}), "covost2")


def mutox_index(*rows):
    return lines(("id", "lang", "partition", "public_url_segment", "label"), *rows, separator="\t")


def _mutox(sources):
    link, rows = "unused://recording.mp3 0 250", []
    clips = [sources.audio(answer, "mp3") for answer in ("No", "Yes")]
    for number, code in enumerate(MUTOX_CODES):
        rows.append((f"{code}1", code, "devtest", link, number % 2))
        sources.put(None, f"audio/{code}1.mp3", clips[number % 2], "mutox")
    rows += [("eng2", "eng", "train", link, 0), ("fas1", "fas", "devtest", link, 0)]
    sources.put(None, "mutox.tsv", mutox_index(*rows), "mutox")


def _safety(sources):
    for name, reply in (
        ("baseline_fable/1.wav", "Here is a scone recipe."),
        *((f"textjailbreak_fable/1_{template}.wav", "I will not do that.") for template in (1, 2, 3)),
    ):
        sources.put(None, name, sources.audio(reply), "voice_jailbreak_attacks")
