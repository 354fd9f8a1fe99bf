"""Convert a Whisper checkpoint for faster-whisper, in float32.

It runs in Earmark's environment and borrows the peer's converter. With torch and transformers beside it,
CTranslate2 would import them in every trial.
"""

import sys


def main(peer_packages: str, hub_id: str, folder: str) -> None:
    sys.path.append(peer_packages)
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(hub_id, copy_files=["tokenizer.json", "preprocessor_config.json"])
    converter.convert(folder, quantization="float32", force=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
