"""Whether stored JSON has the shape that its readers rely on."""

from typing import Any


def check_shape(value: Any, shape: Any, name: str) -> None:
    """Raises TypeError with the name of the first part that does not fit.

    A shape is a type, a list of the shape of every element, or a dict of shapes by key. There, `*` stands for
    every key, and a key that ends in `?` may be missing or null.
    """
    kind: Any = type(shape) if isinstance(shape, list | dict) else shape
    if not isinstance(value, kind):
        raise TypeError(f"{name} is missing or of the wrong kind")
    if isinstance(shape, list):
        for element in value:
            check_shape(element, shape[0], f"an entry of {name}")
    elif isinstance(shape, dict):
        for pattern, inner in shape.items():
            for key in value if pattern == "*" else [pattern.removesuffix("?")]:
                if value.get(key) is not None or not pattern.endswith("?"):
                    check_shape(value.get(key), inner, key)
