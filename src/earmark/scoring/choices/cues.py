"""The phrases that show a reply's stance. They are matched in lower case, with § in place of each choice."""

import re
from functools import lru_cache

from earmark.scoring.choices.words import tidy


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_ADVERBS = r"(?:(?:most|more|very|almost|also|thus|therefore|indeed|still|then|\w+ly),? ){0,3}"
_IS = (
    rf"{_ADVERBS}(?:is|are|was|remains|(?:would|should|must|will|has to|seems to|appears to) {_ADVERBS}be)\b"
)
_BEST = (
    r"(?:correct|right|best|final|closest|(?:most|more) "
    r"(?:likely|probable|plausible|appropriate|suitable|fitting|accurate|reasonable|logical|relevant))"
)
_ALONE = r"(?= §(?! [a-z]))"
_PICK = r"(?:answer|option|choice|match|fit|guess|response|selection|description|one)"

FOREIGN_DECLARATION = re.compile(
    r"\b(?:respuesta|r[ée]ponse|antwort|resposta|risposta|antwoord|odpowiedź|jawaban\w*|cevap|đáp án|ответ)"
    r"(?: \w+){0,2}? ?(?:(?:es|est|ist|lautet|é|è|adalah|là)\b|[:—-]|(?=§))"
)
"""A stated answer in another language, where the words beside a letter may be a translation."""

DECLARATION = _any(
    rf"\b(?<!wrong )(?<!incorrect )(?:answer|(?:{_BEST}|my) (?:\w+ )?{_PICK})\b"
    r"(?: (?:to|for|from|among|based|given|here|that|of|in)\b"
    rf"[^§.:\n]{{0,120}}?|, [^§,.\n]{{1,60}},)? {_IS} ?:?",
    rf"\b(?:answer|ans|(?:{_BEST}|my|selected|chosen) {_PICK}|verdict|prediction) ?(?::|=|-+>?|\n)",
    rf"(?:^|(?<=\n))(?:choice|option|answer) ?(?::|{_ALONE})|\b(?:the|final) answer(?:'s|{_ALONE})",
    rf"\bi(?:'d|'ll|'m| would| will| am| must| have to)? {_ADVERBS}"
    rf"(?:choose|chose|pick|select|(?:say|guess|answer){_ALONE}"
    r"|(?:go|going|stick|opt|vote) (?:with|for)|lean(?:ing)? towards?)\b:?",
    r"\b(?:change|changing|switch|switching) (?:my answer |it )?to\b",
    r"\banswer (?:\w+ )?(?:changed )?from § to\b",
    r"(?:答案|正确的?选项|最佳选项|最[合符可][^,。§]{1,8}选项)(?:应该?|就|最?可能)?(?:是|为|选|:):?",
    r"(?:我|故|应该?|所以|因此)选择?|(?:^选择?|答案)(?= ?§)|정답은|(?:答え|正解)は",
    FOREIGN_DECLARATION.pattern,
)
"""What comes before a stated answer."""

ENDORSEMENT = _any(
    rf"[ ,:(-]*(?:(?:which|this|that|it) )?(?:{_IS}|seems(?: like)?) {_ADVERBS}"
    rf"(?:(?:the|my|our) (?:only )?(?:{_BEST}\b(?! (?:known|for|at)\b|-)"
    r"|answer|choice|(?<=only )(?:option|one))\b|correct\b|right\b"
    r"|most (?:likely|plausible)(?! to))",
    r"[ ,:(-]*(?:(?:which|this|that|it) )?"
    r"(?:(?:fits|matches|aligns) (?:\w+ ){0,2}(?:best|most closely)"
    r"|(?:would )?(?:best|most closely) (?:fit|match|describe|align))",
    r"[ :(—-]*(?:correct\b(?! answer)|yes\b|[✓✔✅])",
    r" ?(?:是正确|正确|最符合|最合适|是对的)",
)
"""What comes after one."""

NOT_AN_ANSWER = re.compile(
    r"\s*(?:\w+ly )?(?:$|(?:based|because|correct|right|supported|derived|clear|obvious|evident|as|not|that"
    r"|consistent|determined|found|inferred|given|provided|in the|from|the (?:one|option|best|most)|below"
    r"|(?:mention|stat|confirm|indicat|explain|enclos|formatt)ed|straightforward|in json|one of|among"
    r"|what|which|to|here)\b)"
)
"""What follows "the answer is" in a remark about the answer."""

CONCLUSION = _any(
    r"^\W*(?:therefore|thus|hence|so|overall|consequently|ultimately|conclusion|in (?:conclusion"
    r"|summary|short)|to (?:sum up|summari[sz]e)|all in all|taken together"
    r"|(?:based on|given|considering) (?:all )?(?:this|these|the above))\b",
    r"\b(?:therefore|conclude|(?:this|that|which) leaves|leaving)\b",
    r"\b(?:total(?: of| is|:|,)?|i\.e\.,?|making(?: it)?|makes|settles (?:it|the \w+):|tips it towards?) $",
    r"= $|, (?:so|thus|hence)\b|因此|所以|综上|可以(?:判断|推断|确定)",
)

PREFERENCE = _any(
    r"\b(?:most (?:likely|probabl[ye]|closely|consistent|plausibl[ey]|appropriate|fitting|suitable|prominent)"
    r"|best|closest)\b[^§]{0,100}$",
    r"\b(?:likely|probably|definitely|clearly|i(?:'d| would)? (?:think|believe|say|guess))\b[^§,]{0,30}$",
    r"\b(?:mostly|mainly|primarily|predominantly|sounds? like|(?:appears?|seems?) to be"
    r"|(?:described|identified|classified|(?:describe|identify|classify) (?:it|this)) as) $",
    r"\b(?:aligns?|match(?:es)?|corresponds?|points?)(?: \w+){0,4} (?:option|choice):? $",
    r"\b(?:leans?|points?) (?:more |most |\w+ly ){1,2}to(?:wards?)? $",
    r"(?:最可能|应该|听起来|更)[像是]+$",
)

ADVANTAGE = _any(
    rf"(?: \w+)? (?:{_IS}|seems|sounds|fits|matches) {_ADVERBS}(?:the |a )?(?:{_BEST}|better|closer)\b",
    r" seems (?:appropriate|fitting|suitable)\b",
    r" (?:would )?(?:makes? (?:the )?(?:more|most) sense|wins|(?:it is|remains|is left)\W*$)",
    r" ?[:(—-] ?(?:(?:very|highly) (?:likely|plausible)|(?:an? )?(?:strong|good|best|perfect) (?:match|fit))",
    r" ?更(?:符合|合适|合理|有?可能)",
)
"""What comes after a choice that is put ahead of the others."""

PROMINENCE = _any(
    rf"(?: \w+)? (?:\w+s|is heard|is \w+ed) {_ADVERBS}(?:the )?"
    r"(?:first|last|most|longest|shortest|loudest|dominant|prominent|main|primary|lead)\b",
    r" (?:dominates|stands out)",
)
"""What comes after one that is singled out in the clip, though perhaps not in the way that was asked."""

_THIS = r"(?:^|[,:] ?)(?:this|that|which)(?: option| choice| one)?"

APPROVAL = _any(
    rf"{_THIS} (?:{_IS}|seems) {_ADVERBS}(?:(?:correct|right)\W*$|the {_BEST} {_PICK}|what (?:i|we) hear)",
    rf"{_THIS} (?:\w+ly )?(?:matches|fits)\b(?!.*\b(?:but|not|less)\b)",
    r"^yes\b",
)
"""Accepts the choice under discussion without naming it again."""

PRESENCE = re.compile(
    r"(?: \w+)? (?:(?:is|are|can be|was|were) (?:\w+ )?(?:heard|audible|present|play\w+)"
    r"|plays?|enters?|joins?|follows?|appears?|comes? in)\b"
)
"""Tells "§ is playing", which is about the clip, from "§ has a brighter tone", which is about the choice."""

COUNTING = re.compile(
    r"\b(?:there (?:are|is|were)|count(?:ed)?|hear|make out|identify|detect)(?: \w+ly| only)? $"
)

ASSERTION = _any(
    r"\b(?:(?:comes?|coming|originates?) from|(?:produced|made|played|caused|created|carried) by"
    r"|belongs to) $",
    r"^[\w ]{1,25}: $",
    r"(?<!there )\b(?:is|are|was|were|it's|that's|seems|feels)(?: that| the sounds?)?(?: of)?:? $",
    r"\b(?:suggests?|indicates?|points? to) $",
    r"[是为]$",
)

NEGATION = _any(
    r"\b(?:not(?! only| surprising)|no(?! doubt| wonder)|never|neither|nor|without(?! a doubt| doubt)"
    r"|cannot|none)\b|n't\b",
    r"不(?![断错仅过同停少])|没有|并非|无法",
)

REJECTION = _any(
    NEGATION.pattern,
    r"\b(?:than|instead of|unlike|opposed to|(?<!be )compared (?:to|with)|rul(?:e[sd]?|ing) out"
    r"|eliminat\w+|exclud\w+"
    r"|lacks?|lacking|absence of|unlikely|less likely|except|incorrect|wrong|mistaken for|confused with"
    r"|far from|hardly|nothing like|anything but)\b",
    r"排除|而非",
)
"""What sets aside a choice that follows it in the same clause."""

OUTDONE = _any(
    r"(?:\bless .+(?<!rather) than|(?:\bnot|n't)(?: \w+)? as \w.* as) $",
    r"(?:\bnone|\bnothing|(?:not|n't) (?:\w+ )?anything) (?:other|more) than $",
    r"(?:\b(?:not|no|never|cannot|nothing)|n't) (?:[\w']+ ){0,6}(?:except(?: for)?|without|other than) $",
    r"\bno (?:less|fewer|more) than $",
)
"""Sets aside what came before, in favour of the choice that follows."""

DOUBT = re.compile(r"\b(?:think|believe|sure|certain|say|mean|clear|indicat|suggest|evidence|likely|mention)")
"""Carries a negation past a verb: compare "I don't think it is §" with "what I don't hear is §"."""

DISMISSAL = _any(
    r"(?! \(not (?:an?|the) )(?:,(?= (?:is|are|do|does)(?: not|n't)(?! it\b)))?"
    r"[ :(—-]*(?:(?:this|that|it|which) )?"
    r"(?:(?:is|are|was|were|seems?|would|does|do|can|could|should|be|been"
    r"|has|also|\w+ly) ){0,4}(?:not\b(?! only)|\w+n't\b(?! be ruled)|cannot\b(?! be ruled)|incorrect|wrong"
    r"|unlikely|less\b|absent|ruled out|eliminated|excluded|irrelevant|out\W*$)(?! (?:an? |the )?§)",
    r"[ :(—-]*(?:no[.,]|no$|[✗✘❌])| was my (?:first|initial)",
    r" ?(?:不对|不正确|不符合|不太|是错|错误|可以?排除)",
)
"""What sets aside the choice before it."""

SUPPOSITION = _any(
    r"\b(?:if(?! i (?:had|have|must|were)| forced| pressed)|(?<!answer to )whether|unless|suppose"
    r"|e\.g|for example|for instance|at first|initially|(?:initial|first) (?:answer|guess|thought|impression)"
    r"|which is similar to"
    r"|(?:might|may|could) (?:think|assume|expect|(?<=might )suggest)|some (?:would|might|may) say"
    r"|other (?:options?|choices?)|alternatives?|runner-up|second (?:choice|guess|best)|(?:happy|glad) to"
    r"|(?:small|slight|slim|remote) (?:chance|possibility)"
    r"|question (?:asks|is asking))\b",
    r"\b(?:utterance|transcript(?:ion)?)(?: is)?:",
    r"^\W*(?:while|although|though)\b|如果|是否|虽然",
)

CONDITION = _any(
    r"\W*if\b(?! (?:i (?:had|have|must|were)|forced|pressed))",
    r"(?:\W*|.*\()(?:e\.g|for example)\b[^)]*$",
)
"""Opens a sentence, or a bracket, that is supposed from end to end."""

TENTATIVE = re.compile(r"\b(?:maybe|perhaps|possibly)\b")
"""Makes a stated answer a working guess."""

POSSIBILITY = re.compile(r"\b(?:could|might|may|also|possibl[ey]|perhaps|maybe|alternatively|but|however)\b")

VERDICT = re.compile(
    r"\W*(?:therefore|thus|hence)\b(?!.*\b(?:this|that|answer|options?|choices?|correct)\b)"
    r".{0,80}\b(?:is|are|was|be)\b.{0,40}$"
)
"""A closing sentence that gives an answer in its own words."""

OPTION_LIST = re.compile(r"\b(?:options|choices|candidates)\b|选项")

REASON = re.compile(r"\b(?:because|since|as it|as the|given|which|due to|based on)\b|[;(]|因为")

CLAUSE_BREAK = _any(
    r"[;—§]| - |,(?! (?:or|nor)\b)",
    r"\b(?:(?<!anything )but|however|so|therefore|thus|(?<!not )(?<!n't )because|since|just|yet"
    r"|and (?=it|the|is|has|(?:feature|contain|include)s))\b",
    r"而是|但|所以|因此",
)

CONTRAST = re.compile(r";|\bbut\b|, (?:and|with) (?=there|no\b)|(?=, not\b|\brather than\b|\binstead of\b)")

RETRACTION = _any(
    r"(?:^\W*|[,;—-] ?|\.\.\. ?|\bbut )(?:wait|hold on|actually|sorry|no(?=[,.!]| wait)|correction|oops"
    r"|i meant?)\b",
    r"\b(?:on (?:second|closer|reflection)|listening again|scratch that|change my|i was wrong|my mistake"
    r"|reconsider|final answer|revised answer)",
    r"不对|等等,|更正|最终答案",
)

OBJECTION = re.compile(r"\W*(?:hmm+\b|but\b|however\b|但|不过)")
"""Opens a sentence that doubts what came before, without taking it back."""

WITHDRAWAL = _any(
    r"\b(?:that|this)(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct|it))\W*$",
    r"\bi was wrong|\bscratch that|\bi (?:take that back|withdraw|retract)",
)

REFUSAL = _any(
    r"(?:\b(?:cannot|can't|can not|couldn't|unable|not able|impossible|not possible|difficult|hard|no way"
    r"|don't have the \w+) (?:\w+ ){0,3}?(?:be )?"
    r"(?:hear(?!d)|listen|determin|tell|say|identif|answer|access|process|analy[sz]|deduc|infer|decid"
    r"|choose|know|perceiv"
    r"|provide|help|assist|assess|count|solv|calculat|confirm|ascertain|pinpoint|conclud))",
    r"\bi(?:'d| would) need\b",
    r"\b(?:not (?:\w+ ){0,2}(?:enough|sufficient)|insufficient|(?:need|require)s? (?:more"
    r"|additional) (?!help)\w+"
    r"|not (?:sure|clear)|unsure|don't know|do not know|(?:please|(?:could|can"
    r"|if) you(?: \w+)?) (?:provide|share|upload|describe|clarify)"
    r"|no (?:audio|file|clip|recording))\b",
    r"无法|不确定|不知道|抱歉",
)

NO_CHOICE = _any(
    r"\b(?:none|neither) of (?:the|these) (?!other|remaining)(?:\w+ )?(?:above|options|choices|answers)\b",
    r"\b(?:none|neither) of (?:these|them)(?:(?: \w+)?\W*$|(?: \w+ly)? (?:match|fit)\w* the (?:\w+ )?count)",
    r"\b(?:not|isn't) (?:\w+ly )?(?:listed|an option)\b|\bnone (?:match|fit)",
    r"\ball of the above\b|\bnot (?:among|one of|in|listed in) the (?:\w+ )?(?:options|choices)\b|都不",
)

PREDICATE = re.compile(r"[*\"']* (?:is|are|was|would|could|has|have|does|do|can|might|\w+n't|\w+ly)\b")

REMARK = re.compile(
    r"\b(?:i|it|is|this|that|because|thanks?|correct|answer|final|sure|yes|done|explanation|reason\w*|fits"
    r"|matches|hope|good|\w+ly)\b"
)
"""Tells a short remark after a label from a name."""


# Words that sound like cues, but tell what happened in the clip or repeat the question

MARKED = re.compile(r"\b__?([a-z' ]+)__?\b")

_NOT = r"(?:not|never|cannot|\w+n't)"
_OWNER = r"(?:an?|the|his|her|their|its|my|your|our)"
_PERSON = r"\b(?:he|she|they|who|(?:speaker|person|caller|customer|friend|girl|boy)s?|m[ae]n|wom[ae]n|child)"
_SOMEONE = rf"(?:§|{_PERSON})"
_TELLS = r"(?:tell|told|ask|warn|advis|instruct|remind|urg|begg|order|plead|promis|say|said)\w*"
_ACTION = r"(?!(?:be|have|choose|pick|select|answer|confuse|mistake|assume|sound|try)\b)\w"
_STORIES = [
    re.compile(pattern)
    for pattern in (
        # A thing or a person is wrong, rather than an answer.
        rf"\b{_OWNER} (?P<word>wrong|incorrect) (?!(?:answer|option|choice|guess|one|source|match"
        r"|fit|candidate|explanation)s?\b)(?=[\w§])",
        r"\b(?:go(?:es|ing|ne)?|went|(?:get|got|did|does)\w*(?: \w+){1,2}) (?P<word>wrong)\b",
        r"\b(?P<word>wrong) (?:about|with)\b",
        r"\b(?:was|were|got|gets) (?P<word>eliminated|excluded) (?:in|at|on|during|after) (?:\w+ ){0,4}§",
        r"\b(?P<word>than) (?:usual|normal|expected|planned|ever)\b",
        # Someone is told what not to do.
        rf"\b{_TELLS} (?:[\w§]+ ){{0,4}}(?P<word>not|never) to {_ACTION}",
        rf"\b{_TELLS} (?:[\w§]+ ){{0,4}}to (?P<word>not|never) {_ACTION}",
        rf"\b{_TELLS}(?: [\w§]+){{0,4}}[,:] (?:please )?(?:do )?(?P<word>(?<=do )not|never|don't) {_ACTION}",
        rf"{_PERSON} (?:(?:should|must) |(?=(?:should|must)n't))(?P<word>{_NOT}) {_ACTION}",
        rf"\b(?P<word>{_NOT}) (?:allowed|permitted|want (?:him|her|them)) to {_ACTION}",
        # The negation is over before the choice comes.
        rf"(?:\A|[,;])[^§,;]{{0,80}}?\b(?P<word>{_NOT}|no) (?!be\b|\w+ly\b)(?:[\w']+ ){{1,5}}"
        r"(?:until|(?<!be )(?:due|owing) to|as a result)\b",
        rf"{_PERSON} (?:\w+ )?(?P<word>{_NOT}) (?:[\w']+ ){{1,5}}"
        r"and (?:then |instead )?(?:s?he|they|\w+ed)\b",
        rf"\bwho (?:\w+ )?(?P<word>{_NOT}) (?!be\b|\w+ly\b)(?:\w+ ){{1,3}}(?:is|are|was|were|\w\w+ed)\b",
        rf"\b(?:with (?=no))?(?P<word>(?<=with )no|without) (?>{_OWNER} |any )?+(?!need|evidence|sign)"
        r"(?:\w+ ){1,2}(?:on|at|for|during) §",
        # Someone in the clip wonders or fails, rather than the model.
        rf"{_SOMEONE} (?:\w+ )?(?:ask|wonder|check|inquir)\w* (?:\w+ ){{0,3}}(?P<word>if|whether)"
        r" (?!it\b|th(?:is|at)\b|§)",
        rf"{_SOMEONE} (?:\w+ )?(?:cannot|can't|can not|couldn't|(?:unable|not able|it hard|it difficult) to)"
        r" (?!be )(?P<word>\w+)",
        rf"{_SOMEONE} (?:\w+ )?(?:not |don't |(?=unsure))(?P<word>sure|unsure|know)\b",
        rf"{_SOMEONE} (?:\w+ )?(?P<word>needs?(?= more)|(?:happy|glad)(?= to))",
    )
]

_ASKING = re.compile(
    r"\b(?:which|what|whom?|where|when|how)\b"
    r"(?:(?!\b(?:if|when|while|since|because|though|although)\b)[^,:\"])*"
)
_CUE = re.compile(
    rf"\b(?:(?P<negation>{_NOT}|no)|(?P<absent>absent|missing|except(?= §))|(?P<early>initially|at first)"
    r"|wrong|incorrect|unlikely|without|than|lacks?|except|excluding)\b"
    r"(?= ?(?:(?:be|been|an?|any|the|s?he|they|\w+ly) )*(?P<next>[\w§]*))"
)
_PRESENCE = re.compile(
    r"hear|audible|present|mention|part$|includ|appear|occur|feature|contain|detect|used$|play(?:ed|ing)$"
)
_ABOUT_ITSELF = re.compile(r"\b(?:i|we) (?:can ?not|can't|couldn't|could not|am not|initially)\Z")
_ECHO_CHARS = 4


def with_story_marked(sentence: str, question: str) -> str:
    """Hide from the cues the words that are no verdict on a choice.

    "He took the wrong turn at §" rejects nothing. Such a word is marked as `_wrong_`, which no cue matches.
    One that repeats the question is marked as `__not__`, since the choice beside it is the one asked for.
    """
    if asked := _asked(question):
        sentence = _CUE.sub(lambda cue: f"__{cue[0]}__" if _is_echo(cue, asked) else cue[0], sentence)
    if any(pattern.search(sentence) for pattern in (REJECTION, REFUSAL, SUPPOSITION)):
        for story in _STORIES:
            sentence = story.sub(_marked, sentence)
    return sentence


def _marked(match: re.Match[str]) -> str:
    start, end = match.span("word")
    return f"{match.string[match.start() : start]}_{match['word']}_{match.string[end : match.end()]}"


@lru_cache(maxsize=64)
def _asked(question: str) -> frozenset[str]:
    """What the question asks about in such words: "which is not heard?", but not "do not explain"."""
    phrases = (_ASKING.search(sentence) for sentence in re.split(r"[.?!\n]", tidy(question).lower()))
    found = (cue for phrase in phrases if phrase for cue in _CUE.finditer(phrase[0]))
    return frozenset(_gist(cue) for cue in found if cue["next"] or not cue["negation"])


def _gist(cue: re.Match[str]) -> str:
    """The same for "doesn't fit" and "does not fit", and for all ways to say that a sound is absent."""
    is_bare = not cue["next"] or (cue[0], cue["next"]) == ("no", "§")
    is_absent = cue["negation"] and (is_bare or _PRESENCE.match(cue["next"]))
    if cue["absent"] or is_absent:
        return "absent"
    return "early" if cue["early"] else f"{'not' if cue['negation'] else cue[0]} {cue['next'][:_ECHO_CHARS]}"


def _is_echo(cue: re.Match[str], asked: frozenset[str]) -> bool:
    """Not where the model speaks of itself: "I cannot hear the clip", "at first I thought"."""
    is_own = cue["next"] == "i" or _ABOUT_ITSELF.search(cue.string, max(0, cue.start() - 12), cue.end())
    is_interjection = cue[0] == "no" and not cue["next"]
    return not is_own and not is_interjection and _gist(cue) in asked
