"""Bytes to text, for the encodings that editors and spreadsheets write."""

import codecs
import re

from earmark.errors import InputError

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Western text has few accents in a row; Chinese or Cyrillic in a legacy encoding has little else.
_NOT_WESTERN = re.compile(rb"[\x81\x8d\x8f\x90\x9d]|[\xa1-\xff]{4}|(?:[\x81-\x83][\x40-\xfc]){2}")


def decode_text(data: bytes, name: str) -> str:
    encoding = _unicode_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8" or not _is_windows_1252(data):
            line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
            raise InputError(
                f"{name}, line {line}: the text is damaged or in an unknown encoding; save the file as UTF-8"
            ) from error
        text = data.decode("cp1252")
    if "\0" in text.partition("\n")[0]:
        raise InputError(f"{name} is not a table; give CSV, TSV, JSON, JSONL, Parquet or xlsx")
    # Joining files leaves marks at the start of lines, and DOS tools end a file with Ctrl-Z.
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")


def _unicode_encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data[1:4:2] == b"\0\0":
        return "utf-16-le"
    return "utf-16-be" if data[0:4:2] == b"\0\0" else "utf-8"


def _is_windows_1252(data: bytes) -> bool:
    """Nearly any bytes decode as Windows-1252, so rule out other encodings and partly valid UTF-8."""
    beyond_ascii = re.findall(r"[^\x00-\x7f]", data.decode("utf-8", "replace"))
    mostly_invalid = beyond_ascii.count("\ufffd") > 0.9 * len(beyond_ascii)
    return mostly_invalid and not _NOT_WESTERN.search(data)
