"""A model and a judge that cost nothing, and whose replies may be reused."""

from earmark import Request


class Echo:
    fingerprint = "1"

    def __call__(self, request: Request) -> str:
        return f"It is rain in {request.item_id}."


class Judge:
    fingerprint = "1"

    def __call__(self, request: Request) -> str:
        return "Rating: 5"
