"""The least that a script can do: send each question with aiohttp. It checks, scores and stores nothing."""

import asyncio
import base64
import csv
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import aiohttp


def body_of(row: dict[str, str]) -> str:
    audio = {"data": base64.b64encode(Path(row["audio"]).read_bytes()).decode(), "format": "wav"}
    choices = "\n".join(f"{letter}. {row[f'choice_{letter.lower()}']}" for letter in "ABCD")
    content = [
        {"type": "input_audio", "input_audio": audio},
        {"type": "text", "text": f"{row['question']}\n{choices}"},
    ]
    return json.dumps({"model": "mock", "messages": [{"role": "user", "content": content}]})


async def ask(session: aiohttp.ClientSession, url: str, rows: Iterator[dict[str, str]]) -> None:
    for row in rows:
        async with session.post(f"{url}/chat/completions", data=body_of(row)) as response:
            await response.json()


async def main(table: Path, url: str, concurrency: int) -> None:
    headers = {"Content-Type": "application/json"}
    with table.open(newline="") as file:
        rows = csv.DictReader(file)
        async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
            await asyncio.gather(*(ask(session, url, rows) for _ in range(concurrency)))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
