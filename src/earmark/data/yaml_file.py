"""A YAML file that a user wrote. Each value knows its key and its line, so that a mistake can be named.

YAML's own guesses at types are not used, since they make `no` false and `010` eight. A value is text until
its reader asks for a number or a switch.
"""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from earmark.data.encoding import decode_text
from earmark.errors import InputError
from earmark.text import suggest

NO_VALUE = "it has no value. Give it one, or remove the line."

_MOST_BYTES = 1 << 20
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_QUOTE_IT = 'Put text that holds ": " or " #", or starts with one of {[*&!%@, in double quotes.'


@dataclass(frozen=True, slots=True)
class Value:
    """One value of the file, or the whole of it. Each method reads it as one type, or raises."""

    node: yaml.Node
    file: Path
    key: str
    """With the keys above it, as in `decoding.max_tokens`; empty for the whole file."""
    line: int
    source: str = field(repr=False)

    @property
    def is_empty(self) -> bool:
        return self._is_bare and self.node.value in ("", "~", "null")

    @property
    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {self.key + ': ' if self.key else ''}{problem}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this value's place to any `InputError` that using it raises."""
        try:
            yield
        except InputError as error:
            raise self.error(str(error).removeprefix(f"{self.key}: ")) from error

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            found = "a list" if self.is_list else "keys and values"
            raise self.error(f"one text is wanted, but YAML reads this as {found}. {_QUOTE_IT}")
        if self.node.tag.startswith("!") or (self._is_bare and self._written.startswith("&")):
            raise self.error(f"YAML drops its first word. {_QUOTE_IT}")
        if self._is_bare and re.fullmatch(r"(?s)[“„‘].*[”“’]", self.node.value):
            raise self.error('it is in curly quotes, which YAML takes for text. Use straight ones: "...".')
        return "" if self.is_empty else str(self.node.value)

    def prose(self) -> str:
        """Text for a model, where a lost line break or a lost ending would go unnoticed."""
        text, style = self.text(), self.node.style
        if style in (None, "'") and "\\n" in text:
            raise self.error("\\n breaks a line only inside double quotes. Use those, or a block after |.")
        if self._is_bare and re.match(r"[ \t]+#\S", self.source[self.node.end_mark.index :]):
            raise self.error(f"YAML takes all from the # on for a comment. {_QUOTE_IT}")
        return text.strip()

    def texts(self) -> list[str]:
        return [each.text() for each in self.each()]

    def switch(self) -> bool:
        if (text := self.text()).lower() not in _SWITCHES:
            raise self.error(f'it must be true or false, not "{text}".')
        return _SWITCHES[text.lower()]

    def number(self, least: float = 0) -> float:
        with suppress(ValueError):
            if least <= (number := float(self.text())) < math.inf:
                return number
        raise self.error(f'it must be a number of at least {least:g}, not "{self.text()}".')

    def integer(self, least: int = 0) -> int:
        number = self.number(least)
        # Where a point parts the thousands, 1.000 is a thousand.
        if not number.is_integer() or re.fullmatch(r"\d+\.000", self.text()):
            raise self.error(f'it must be a whole number in plain digits, not "{self.text()}".')
        return int(self.text()) if self.text().isdecimal() else int(number)

    def each(self) -> list["Value"]:
        """The entries of a list. A single value is a list of one."""
        if not self.is_list:
            return [] if self.is_empty else [self]
        return [replace(self, node=node, line=node.start_mark.line + 1) for node in self.node.value]

    def mapping(
        self, known: Collection[str] | None = None, required: Collection[str] = ()
    ) -> dict[str, "Value"]:
        """Its values by key. With `known`, any other key is refused."""
        if not self.is_mapping and not self.is_empty:
            raise self.error('keys and values are wanted, as in "key: value", with a space after the colon.')
        found: dict[str, Value] = {}
        for key_node, node in self.node.value if self.is_mapping else ():
            at_key = replace(self, node=key_node, line=key_node.start_mark.line + 1)
            key = at_key.text()
            if key in found:
                raise at_key.error(f'"{key}" is also on line {found[key].line}. Keep one.')
            if known is not None and key not in known:
                raise at_key.error(f'there is no key "{key}". {suggest(key, known)}')
            found[key] = replace(at_key, node=node, key=f"{self.key}.{key}" if self.key else key)
        for key in required:
            if key not in found or found[key].is_empty:
                raise found.get(key, self).error(f'"{key}" is needed. Add "{key}: ...".')
        return found

    @property
    def _is_bare(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode) and self.node.style is None

    @property
    def _written(self) -> str:
        """Without an anchor that an alias uses, which is meant as one."""
        written = self.source[self.node.start_mark.index : self.node.end_mark.index]
        anchor = re.match(r"&(\S+)", written)
        return written[anchor.end() :] if anchor and f"*{anchor[1]}" in self.source else written


def read_yaml(path: Path) -> Value:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if len(data) > _MOST_BYTES:
        raise InputError(f"{path} is over the limit of 1 MiB for a YAML file. Put the data in a table.")
    source = decode_text(data, str(path))
    try:
        node = yaml.compose(source, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, path, source) from error
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: remove the character U+{error.character:04X}.") from error
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    if node is None:
        raise InputError(f"{path} is empty.")
    return Value(node, path, "", node.start_mark.line + 1, source)


def _explain(error: yaml.MarkedYAMLError, path: Path, source: str) -> InputError:
    # An unclosed quote or bracket is found only far below the line that opens it.
    is_unclosed = re.search("quoted|flow|simple key", error.context or "") is not None
    mark = error.context_mark if is_unclosed else error.problem_mark
    # A key that a no-break space follows is no key, which shows only on a later line.
    if glued := re.search(r"(?m)^[ \xa0-]*([\w-]+):\xa0", source):
        number = source.count("\n", 0, glued.start()) + 1
        return InputError(f"{path}, line {number}: {glued[1]}: type a plain space for the no-break one.")
    line = "".join(source.splitlines()[mark.line : mark.line + 1])
    key = re.match(r"[\s-]*([\w-]+): ", line)
    if "\\t" in error.problem:
        fix = "Use spaces, not tabs."
    elif "\xa0" in line:
        fix = "The line holds no-break spaces; type them again as plain ones."
    elif "escape" in error.problem:
        fix = "In double quotes a backslash starts an escape. Write it twice, or use / in a path."
    elif line.startswith("```"):
        fix = "Remove the ``` lines around it."
    elif "another document" in error.problem:
        fix = "Remove the --- line."
    else:
        fix = f"Check its indent, quotes and colon. {_QUOTE_IT}"
    place = f"{path}, line {mark.line + 1}: {key[1] + ': ' if key else ''}"
    return InputError(f"{place}it is not valid YAML ({error.problem}). {fix}")
