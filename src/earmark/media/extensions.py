"""Which files of a folder are taken for recordings. Their format is still told from their content."""

AUDIO_EXTENSIONS = {
    *(".wav", ".wave", ".flac", ".aif", ".aiff", ".au", ".caf", ".sph", ".w64"),
    *(".mp3", ".m4a", ".mp4", ".aac", ".ogg", ".oga", ".opus", ".spx", ".webm", ".wma", ".amr"),
}
