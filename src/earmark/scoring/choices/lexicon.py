"""The little that is known about meaning: other names for everyday labels, and words that exclude another."""


def _rows(table: str) -> list[list[str]]:
    return [row.split() for row in table.replace("\n", ";").split(";") if row.strip()]


SYNONYMS = _rows(
    """male man guy gentleman; female woman lady; child kid; baby infant; people person human
    speak speech talk spoke spoken; sing sung sang; tv television; phone telephone; car automobile
    airplane aeroplane plane aircraft; motorcycle motorbike; bicycle bike; ocean sea; synthesizer synth
    applause applaud clap; laugh laughter; happy joyful cheerful; angry anger; sad sadness
    fear fearful afraid scared frightened; large big; fast quick rapid; begin start began; none neither
    moderate medium; fix repair; book reserve; train railway; place put; adult grown; unsure uncertain
    outdoor outside; indoor inside; saxophone sax"""
)
"""The words of a row stand for its first. "Joy" is left out: AHELM's careful rule tells it from "joyful"."""

CONTRASTS = _rows(
    """male female child baby; large small; fast slow; high low; loud quiet soft; long short; left right
    electric acoustic; major minor; begin end stop; increase decrease; before after; indoor outdoor
    first second third fourth last both all; happy sad angry fear neutral calm surprise disgust frustration
    open close; positive negative; love like hate dislike; more less; busy empty; agree disagree"""
)
"""A reply that swaps one word of a row for another has given a different answer."""

_YES = "是的 是 对的 对 有的 有 はい 네 예 oui ja sí sim sì да हाँ हां نعم"
_NO = "不是 不对 没有 否 不 いいえ 아니요 아니오 non nein não нет नहीं لا"

TRANSLATIONS = {
    "yes": _YES.split(),
    "no": _NO.split(),
    "true": ["正确", "vrai", "wahr", "verdadero", "not false"],
    "false": ["错误", "不正确", "faux", "falsch", "falso", "not true", "untrue"],
    "male": ["男性", "男声", "男人", "男生", "masculino", "masculin", "männlich"],
    "female": ["女性", "女声", "女人", "女生", "femenino", "feminino", "féminin", "weiblich"],
}
"""Other ways to give a choice that is this one word."""
