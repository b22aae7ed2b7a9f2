"""Finds where reasoning settles on an option of a multiple-choice question."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rg_local.answers.normalize import Value, plain, value_of
from rg_local.answers.notation import comparable, typed
from rg_local.answers.suppositions import Mention, is_supposed
from rg_local.answers.words import has_words

_LETTER = r"\(?\b(?P<letter>[A-J])\b(?!['\u2019]|\.[A-Za-z]|-\w)\)?"
_OPTION = rf"(?:\(?(?i:option|choice|answer|statement) )?{_LETTER}"
_BEST = (
    r"(?:correct|right|best|answer|winner|intended|closest|strongest|safest|standard|only one|match"
    r"|most (?!likely (?:not|incorrect))\w+"
    r"|more (?!likely (?:not|incorrect|wrong))(?:likely|plausible|complete|comprehensive|accurate"
    r"|appropriate|direct|standard|precise|common|frequent)\w*|better|stronger|closer|greatest"
    r"|(?:perfect|exact|direct|good|better|strong) (?:match|fit|answer))"
)
_ADVERB = r"(?:(?:\w+ly|still|also|indeed|much|very|like|to be|almost|by far|the|an?) )*"
_CHOOSES = [
    re.compile(pattern)
    for pattern in (
        r"(?i:\b(?:answer|choice|option|fit|match|conclusion)(?: is| (?:would|should|must) be|:"
        rf"| seems to be| remains)):? {_ADVERB}{_OPTION}",
        r"(?i:\b(?:go(?:ing)? with|stick(?:ing)? (?:with|to)|choose|pick|select|bet on|points? to"
        rf"|lean(?:ing)? towards?|confident (?:in|with)|matches|corresponds to|that's"
        rf"|close(?:st)? to|leaves|(?:this|that|it) (?:\w+ly )?(?:supports|fits|aligns with)))"
        rf" (?:[^,()]{{1,40}} (?=\())?{_OPTION}",
        rf"(?i:(?:\b(?:this|that|which|it)|\d ?\S{{0,8}}) is) {_ADVERB}"
        rf"(?i:option|choice) {_LETTER}",
        rf"{_OPTION}(?: \([^()]{{0,120}}\))? (?:is|(?:\w+ly )?seems|looks|remains|appears"
        rf"|(?:would|must|should) be) {_ADVERB}{_BEST}\b",
        rf"{_OPTION}(?: \([^()]{{0,120}}\))? (?:\w+ly )?(?:matches|fits)\b",
        rf"\A\W*(?i:so|thus|therefore|hence),? (?:it's |it is )?{_OPTION}(?:\W*\Z| is the\b)",
        rf"boxed\W*(?:text\W*)?{_LETTER}",
    )
]
_ENDS_WITH_LETTER = re.compile(
    r"\A(?![^()]*\b(?:not|\w+n't|vs|between|while|whereas|incorrect|wrong|false)\b)"
    rf"[^()]{{1,300}}\b(?:is|are)\b[^()]{{1,300}}\((?i:option|choice) {_LETTER}\Z"
)
_CONCLUDES_WITH_TEXT = re.compile(
    rf"\A\W*(?i:so|thus|therefore|hence)\b[^,]{{0,80}}?,?[^,]{{0,80}}"
    rf" (?:is|are|be) option {_LETTER}\Z"
)
_TAKEN_BACK = re.compile(
    r"\b(?:technically|partially|partly|also) (?:correct|true|right)\b"
    r"|\b(?:but|however|though|although)\b(?!,? (?:let|wait|I ))",
    re.I,
)
_ITEM = re.compile(rf"\W*{_OPTION}[.:)]* ")
_TAG = re.compile(r"\W*\((?i:option |choice )?(?P<letter>[A-J])\)")
_ASKS = re.compile(r"\?|\b(?:[Ii]f|whether|not)\b")
_APPROVES = re.compile(
    r"(?:\A\W*|[-:(\u2013\u2014] ?)(?:Yes|Correct|True|Matches)\b"
    rf"|(?:This|That)(?: one)? (?:(?:is|seems|looks) {_ADVERB}{_BEST}"
    r"|(?:\w+ly )?(?:matches|fits|aligns))\b"
)
_UNSURE = re.compile(
    r"\b(?:if|whether|unless|assume|not|\w+n't|why|either|neither|between)\b[^,;]*\Z", re.I
)
_CONDITIONAL = re.compile(r"\W*(?:(?:but|so|however|wait),? )?if\b(?! I (?:have|had) to)", re.I)
_SEVERAL = re.compile(r"(?:,|/| or| and) \(?[A-J]\b")
_OTHER_BEFORE = re.compile(r"\b[A-J]\)?(?:,| or| and|, and) \Z|\b(?:than|in|of|for) \Z")
_HAS_LETTER = re.compile(r"\b[A-J]\b")


def option_values(options: Mapping[str, str]) -> dict[str, Value]:
    """Those options that are numbers or formulas, which a calculation can arrive at."""
    values = {}
    for letter, text in options.items():
        is_formula = not has_words(typed(text))
        value = comparable(value_of(text)) if is_formula or len(text.split()) <= 3 else None
        # One symbol alone turns up everywhere.
        if value and (value.kind == "number" or (is_formula and len(value.canonical) > 2)):
            values[letter] = value
    # A value that two options share, in different units or words, points to neither.
    uses = Counter(values.values())
    return {letter: value for letter, value in values.items() if uses[value] == 1}


def chosen(
    sentences: Sequence[str], options: Mapping[str, str], final: Value | None
) -> Iterator[Mention]:
    """Yield each sentence that settles on an option, by its letter or its text."""
    by_text = {text.lower(): letter for letter, text in options.items() if text[:1].isalpha()}
    texts = sorted((text for text in by_text if 2 < len(text) < 60), key=len, reverse=True)
    named = re.compile(rf"\"?\b({'|'.join(map(re.escape, texts)) or '(?!)'})\b\.?\"?", re.I)
    supposed: list[tuple[int, str]] = []
    approved: list[tuple[int, str]] = []
    found: list[tuple[int, str]] = []
    unsure: set[int] = set()
    item: tuple[int, str] | None = None
    for place, sentence in enumerate(sentences):
        follows_item = item is not None and place == item[0] + 1
        if not (follows_item or _HAS_LETTER.search(sentence) or named.search(sentence)):
            continue
        text = " ".join(sentence.replace("*", "").replace("\\boxed", "boxed").split()).rstrip(".")
        text = plain(text) if "\\" in text or "$" in text else text
        text = re.sub(r"\A\W*Between [A-J] and [A-J], ", "", text)
        if text.endswith("?"):
            continue
        previous = sentences[place - 1] if place else ""
        # "It is close to 2 hours. (Option E)" ends with its choice.
        if (tag := _TAG.fullmatch(text)) and previous and not _ASKS.search(previous):
            found.append((place, tag["letter"]))
            if is_supposed(previous, len(previous), ""):
                unsure.add(place)
            continue
        if listed := _ITEM.match(text):
            item = place, listed["letter"]
        lettered = named.sub(lambda m: f"option {by_text.get(m[1].lower(), '')}", text)
        match = _choice(text, _ENDS_WITH_LETTER)
        if not match and lettered != text:
            match = _choice(lettered, _CONCLUDES_WITH_TEXT)
        if match:
            (supposed if _CONDITIONAL.match(text) else found).append((place, match["letter"]))
        elif item and (listed or follows_item) and (match := _APPROVES.search(text)):
            approved.append((place, item[1]))
        if match and (
            is_supposed(match.string, match.end(), previous)
            or _TAKEN_BACK.search(match.string, match.start())
        ):
            unsure.add(place)
    # Approving several options in one pass, as of true statements, chooses none of them.
    found += [
        (place, letter)
        for index, (place, letter) in enumerate(approved)
        if all(
            other == letter or abs(at - place) > 12
            for at, other in approved[max(index - 1, 0) : index + 2]
        )
    ]
    # "If that holds, then G" settles nothing, unless the reasoning never gets firmer on G.
    if final and all(letter != final.canonical for _, letter in found):
        found += [mention for mention in (*supposed, *approved) if mention[1] == final.canonical]
    for place, letter in sorted(found):
        yield Mention(place, Value("letter", letter, letter), place not in unsure)


def _choice(text: str, last_resort: re.Pattern[str]) -> re.Match[str] | None:
    for pattern in (*_CHOOSES, last_resort) if _HAS_LETTER.search(text) else []:
        if match := pattern.search(text):
            before, after = text[max(match.start() - 200, 0) : match.start()], text[match.end() :]
            # "A" and "I" are words too.
            could_be_word = match["letter"] in "AI" and match.end() == match.end("letter")
            is_word = could_be_word and re.match(r" (?!is|because|as)[a-z]", after)
            is_open = _UNSURE.search(before) or _OTHER_BEFORE.search(before)
            if not (is_word or is_open or _SEVERAL.match(after)):
                return match
    return None
