"""Languages as people write them, to the codes that recognisers and normalisers take."""

import re
from functools import lru_cache

# The ISO 639-1 code, then the ISO 639-2 and 639-3 codes and the names.
_LANGUAGES = """
    af afr afrikaans | am amh amharic | ar ara arabic العربية | bg bul bulgarian | bn ben bengali
    ca cat catalan | cs ces cze czech | cy cym wel welsh | da dan danish | de deu ger german deutsch
    el ell gre greek | en eng english | es spa spanish español | et est estonian | eu eus baq basque
    fa fas per persian farsi | fi fin finnish | fr fra fre french français | gu guj gujarati | ha hau hausa
    he heb hebrew | hi hin hindi हिन्दी | hr hrv croatian | hu hun hungarian | id ind indonesian
    is isl ice icelandic | it ita italian italiano | ja jpn japanese 日本語 | km khm khmer | kn kan kannada
    ko kor korean 한국어 | lo lao | lt lit lithuanian | lv lav latvian | ml mal malayalam | mr mar marathi
    ms msa may malay | my mya bur burmese | ne nep nepali | nl nld dut dutch nederlands | no nor norwegian
    pa pan punjabi | pl pol polish polski | pt por portuguese português | ro ron rum romanian
    ru rus russian русский | sk slk slo slovak | sl slv slovenian | sr srp serbian | sv swe swedish
    sw swa swahili | ta tam tamil | te tel telugu | th tha thai | tl tgl tagalog | tr tur turkish
    uk ukr ukrainian | ur urd urdu | vi vie vietnamese | yo yor yoruba | yue cantonese
    zh zho chi cmn chinese mandarin 中文 | zu zul zulu
"""
_CODES = {
    name: names[0] for names in map(str.split, re.split(r"[|\n]", _LANGUAGES.strip())) for name in names
}


@lru_cache(maxsize=256)
def language_code(typed: str) -> str | None:
    """`en` for English, en_US or eng. A language that is not listed stays as typed, in lower case."""
    language = typed.strip().lower()
    first_word = re.split(r"[-_]| ?\(| chinese$", language)[0]
    if first_word in _CODES:
        return _CODES[first_word]
    is_locale = re.fullmatch(r"[a-z]{2,3}([-_]\w+)+", language)
    return first_word if is_locale else language or None
