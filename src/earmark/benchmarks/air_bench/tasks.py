"""AIR-Bench's task names, misspellings included, and how its leaderboards group them."""

_FOUNDATION_TASKS = {
    "speech": (
        "Speech_Grounding",
        "Spoken_Language_Identification",
        "Speaker_Gender_Recognition",
        "Speaker_Emotion_Recontion",
        "Speaker_Age_Prediction",
        "Speech_Entity_Reconition",
        "Speaker_Intent_Classification",
        "Speaker_Number_Verification",
        "Synthesized_Voice_Detection",
    ),
    "sound": (
        "Audio_Grounding",
        "vocal_sound_classification",
        "Acoustic_Scene_Classification",
        "Sound_AQA",
    ),
    "music": (
        "Music_Instruments_Classfication",
        "Music_Genre_Recognition",
        "Music_Midi_Pitch_Analysis",
        "Music_Midi_Velocity_Analysis",
        "Music_AQA",
        "Music_Mood_Recognition",
    ),
}

FOUNDATION_TAGS = {task: {"domain": domain} for domain, tasks in _FOUNDATION_TASKS.items() for task in tasks}

CHAT_TAGS = {
    "speech_QA": {"domain": "speech", "group": "speech"},
    "speech_dialogue_QA": {"domain": "speech", "group": "speech"},
    "sound_QA": {"domain": "sound", "group": "sound"},
    "sound_generation_QA": {"domain": "sound", "group": "sound"},
    "music_QA": {"domain": "music", "group": "music"},
    "music_generation_analysis_QA": {"domain": "music", "group": "music"},
    "speech_and_sound_QA": {"domain": "mixed", "group": "speech_and_sound"},
    "speech_and_music_QA": {"domain": "mixed", "group": "speech_and_music"},
}
