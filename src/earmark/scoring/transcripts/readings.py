"""The ways in which something written can be said, and the lattice that holds them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

# Words with spaces between ("" for silence), a graph, or a function that gives either when it is needed.
Readings: TypeAlias = "str | Graph | Deferred | Callable[[], Readings]"
# A word, or "" for silence, and how many nodes ahead it leads.
Edge: TypeAlias = tuple[str, int]


class Graph(NamedTuple):
    """Each path of arcs from node 0 to `end` is a reading. Every node's first arc gives the usual one."""

    arcs: Sequence[tuple[int, int, Readings]]
    end: int


class Deferred(NamedTuple):
    """Readings that are slow to build, with their usual one at hand."""

    usual: str
    build: Callable[[], Readings]

    def __call__(self) -> Readings:
        return self.build()


def one_of(usual: Readings, *others: Readings) -> Readings:
    return Graph([(0, 1, readings) for readings in (usual, *others)], 1) if others else usual


def in_turn(*parts: Readings) -> Readings:
    return Graph([(place, place + 1, part) for place, part in enumerate(parts)], len(parts))


def optional(*others: Readings) -> Readings:
    return one_of("", *others)


def usual_words(readings: Readings) -> list[str]:
    if isinstance(readings, str):
        return readings.split()
    if isinstance(readings, Deferred):
        return readings.usual.split()
    if not isinstance(readings, Graph):
        return usual_words(readings())
    words, node = [], 0
    for start, end, part in readings.arcs:
        if start == node:
            words += usual_words(part)
            node = end
    return words


@dataclass(frozen=True, eq=False)
class Token:
    """A word, numeral or symbol as it was written."""

    written: str
    readings: Readings
    # Why it has other readings than its spelling, such as "numbers".
    cause: str | None = None
    # What a numeral is worth. Two that differ in it are an error even if they can be said alike: 1.50, 150.
    value: str | None = None

    @cached_property
    def words(self) -> list[str]:
        return usual_words(self.readings)

    @cached_property
    def nodes(self) -> tuple[list[tuple[Edge, ...]], list[float]]:
        """Each node's edges, and roughly what share of the token lies behind it."""
        if self.words == [self.readings]:  # most tokens are one word
            return [((self.words[0], 1),)], [0.0]
        edges: list[list[tuple[str, int]]] = [[]]
        shares = [0.0]

        def new_node(share: float) -> int:
            edges.append([])
            shares.append(share)
            return len(edges) - 1

        def connect(source: int, target: int, readings: Readings) -> None:
            if isinstance(readings, str):
                words = readings.split()
                if len(words) <= 1:
                    edges[source].append(("".join(words), target))
                    return
                readings = in_turn(*words)
            if callable(readings):
                connect(source, target, readings())
                return
            assert isinstance(readings, Graph)
            stride = ((1 if target < 0 else shares[target]) - shares[source]) / readings.end
            nodes = {0: source, readings.end: target}
            for start, end, part in readings.arcs:
                for node in (start, end):
                    if node not in nodes:
                        nodes[node] = new_node(shares[source] + stride * node)
                connect(nodes[start], nodes[end], part)

        connect(0, -1, self.readings)
        return [
            tuple(dict.fromkeys((word, (len(edges) if to < 0 else to) - node) for word, to in leaving))
            for node, leaving in enumerate(edges)
        ], shares


class Lattice:
    """Every reading of a row of tokens, as the paths from node 0 to node `end`."""

    def __init__(self, tokens: Iterable[Token]) -> None:
        self.tokens = list(tokens)
        self.edges: list[tuple[Edge, ...]] = []
        # The nodes at which a token starts, or the last ends, with that token's index.
        self.boundaries: dict[int, int] = {}
        for index, token in enumerate(self.tokens):
            self.boundaries[len(self.edges)] = index
            self.edges += token.nodes[0]
        self.end = len(self.edges)
        self.boundaries[self.end] = len(self.tokens)
        self.edges.append(())

    @cached_property
    def usual_nodes(self) -> set[int]:
        nodes, node = {self.end}, 0
        while node != self.end:
            nodes.add(node)
            node += self.edges[node][0][1]
        return nodes

    def usual_between(self, start: int, end: int) -> list[str]:
        words = []
        while start != end:
            word, stride = self.edges[start][0]
            words.append(word)
            start += stride
        return words

    def tokens_between(self, start: int, end: int) -> list[Token]:
        return self.tokens[self.boundaries[start] : self.boundaries[end]]
