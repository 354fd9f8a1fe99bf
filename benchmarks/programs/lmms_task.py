"""The functions that lmms_task.yaml names."""

import base64
from pathlib import Path
from typing import Any

Row = dict[str, str]


def prompt(row: Row, options: object = None) -> str:
    choices = "\n".join(f"{letter}. {row[f'choice_{letter.lower()}']}" for letter in "ABCD")
    return f"{row['question']}\n{choices}\nAnswer with the letter."


def clips(row: Row) -> list[str]:
    return [row["audio"]]


def messages(row: Row, options: object = None) -> list[dict[str, Any]]:
    # lmms-eval sends this value as it is, so the task has to encode the file.
    url = "data:audio/wav;base64," + base64.b64encode(Path(row["audio"]).read_bytes()).decode()
    content = [{"type": "audio", "url": url}, {"type": "text", "text": prompt(row)}]
    return [{"role": "user", "content": content}]


def mark(row: Row, replies: list[str]) -> dict[str, float]:
    return {"accuracy": float(row.get(f"choice_{replies[0].strip().lower()}") == row["answer"])}
