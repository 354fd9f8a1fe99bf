"""Small AIR-Bench data sets in the official layout, with stand-in audio."""

import json

from tests.support.media import tone, write_audio

REPO = "qyang1021/AIR-Bench-Dataset"

# In the order of the leaderboard's rows: nine on speech, four on sound, six on music.
FOUNDATION_TASKS = {
    "Speech_Grounding": ["librispeech"],
    "Spoken_Language_Identification": ["covost2"],
    "Speaker_Gender_Recognition": ["common_voice_13_en", "meld"],
    "Speaker_Emotion_Recontion": ["iemocap", "meld"],
    "Speaker_Age_Prediction": ["common_voice_13.0_en"],
    "Speech_Entity_Reconition": ["slurp"],
    "Speaker_Intent_Classification": ["slurp"],
    "Speaker_Number_Verification": ["voxceleb1"],
    "Synthesized_Voice_Detection": ["fake_or_real"],
    "Audio_Grounding": ["AudioGrounding"],
    "vocal_sound_classification": ["VocalSound"],
    "Acoustic_Scene_Classification": ["CochlScene", "TUT2017"],
    "Sound_AQA": ["avqa", "clothoaqa"],
    "Music_Instruments_Classfication": ["MTJ-Jamendo", "nsynth"],
    "Music_Genre_Recognition": ["MTJ-Jamendo", "fma"],
    "Music_Midi_Pitch_Analysis": ["nsynth"],
    "Music_Midi_Velocity_Analysis": ["nsynth"],
    "Music_AQA": ["music_avqa"],
    "Music_Mood_Recognition": ["MTJ-Jamendo"],
}

CHAT_TASKS = {
    "speech_QA": "common_voice_en",
    "speech_dialogue_QA": "spokenwoz",
    "sound_QA": "clotho",
    "sound_generation_QA": "clotho",
    "music_QA": "musiccaps",
    "music_generation_analysis_QA": "musiccaps",
    "speech_and_sound_QA": "audiocaps_cv",
    "speech_and_music_QA": "musiccaps_cv",
}


def foundation_row(number, task="Sound_AQA", dataset="avqa", **fields):
    """Every third question has two choices; the answer moves from place to place."""
    choices = ["rain", "wind", "birds", "traffic"][: 2 if number % 3 == 2 else 4]
    return {
        "path": f"clip{number}.wav",
        "question": f"What is in clip {number}?",
        **{f"choice_{letter}": choice for letter, choice in zip("abcd", choices, strict=False)},
        "answer_gt": choices[number % len(choices)],
        "task_name": task,
        "dataset_name": dataset,
        "uniq_id": number,
        **fields,
    }


def foundation_rows(per_folder=2):
    folders = [(task, dataset) for task, datasets in FOUNDATION_TASKS.items() for dataset in datasets]
    return [foundation_row(number, *folder) for number, folder in enumerate(folders * per_folder)]


def chat_row(number, task="sound_QA", **fields):
    return {
        "meta_info": f"Description {number}.",
        "question": f"What happens in clip {number}?",
        "answer_gt": f"Reference {number}.",
        "path": f"clip{number}.wav",
        "task_name": task,
        "dataset_name": CHAT_TASKS[task],
        "uniq_id": number,
        **fields,
    }


def chat_rows(per_task=1):
    return [chat_row(number, task) for number, task in enumerate([*CHAT_TASKS] * per_task)]


def write_air_bench(root, foundation=None, chat=None):
    """Write both tracks under `root`; by default, a few rows of every task."""
    tracks = {
        "Foundation": foundation_rows() if foundation is None else foundation,
        "Chat": chat_rows() if chat is None else chat,
    }
    for track, rows in tracks.items():
        (root / track).mkdir(parents=True, exist_ok=True)
        (root / track / f"{track}_meta.json").write_text(json.dumps(rows))
        for number, row in enumerate(rows):
            path = root / track / f"{row['task_name']}_{row['dataset_name']}" / row["path"]
            is_flac = row["task_name"] == "Audio_Grounding"
            write_audio(path.with_suffix(".flac") if is_flac else path, tone(200 + number, 0.1))
    return root


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
