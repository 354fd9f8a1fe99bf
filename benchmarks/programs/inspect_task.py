"""The questions as an Inspect task, with its leanest logging. Prints how many answers were right."""

import sys

import inspect_ai
from inspect_ai.dataset import Sample, csv_dataset
from inspect_ai.model import ChatMessageUser, ContentAudio, ContentText
from inspect_ai.scorer import match


def sample_of(row: dict[str, str]) -> Sample:
    choices = {letter: row[f"choice_{letter.lower()}"] for letter in "ABCD"}
    listed = "\n".join(f"{letter}. {text}" for letter, text in choices.items())
    content = [
        ContentAudio(audio=row["audio"], format="wav"),
        ContentText(text=f"{row['question']}\n{listed}\nAnswer with the letter."),
    ]
    target = next(letter for letter, text in choices.items() if text == row["answer"])
    return Sample(input=[ChatMessageUser(content=content)], target=target, id=row["id"])


def main(table: str, url: str, concurrency: int) -> None:
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset=csv_dataset(table, sample_of), scorer=match("exact")),
        model="openai/mock",
        model_base_url=url,
        model_args={"responses_api": False},
        max_connections=concurrency,
        log_images=False,
        log_realtime=False,
        display="none",
    )
    if log.results is None:
        sys.exit(f"Inspect gave no score: {log.error}")
    print(log.results.completed_samples * log.results.scores[0].metrics["accuracy"].value)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
