"""Finds the option that a reply to a multiple-choice question settles on.

The evidence is tried from the surest to the weakest: a declared choice, a choice that a result is
tied to, an option's own text, and last the only option that the reply singles out.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from rg_local.grading import extract
from rg_local.grading.numbers import leading_number, tidy
from rg_local.grading.record import answer_text
from rg_local.traces.options import LETTERS
from rg_local.traces.record import Trace

Options = Mapping[str, str]

UNDECIDED = "?"
"""Stands for a reply that offers several options, or takes its choice back."""

LONGEST_REPLY = 20_000
"""Only this many characters at the end of a reply are searched."""

_NAMED = r"(?i:option|choice|answer choice|letter|alternative|opción|选项) ?"
# Not the (E) of (E)-alkene, the C of C6H6, or the variable of "B = 2".
_LETTER = (
    r"(?:(?<![A-Za-z0-9)])[(\[](?P<bracketed>[A-Ja-j])[)\]](?!-\w)"
    r"|(?<![A-Za-z0-9_\\^°'\u2019])(?P<bare>[A-J]|[a-j](?=\)|[.*}]*$))"
    r"(?![A-Za-z0-9_^'\u2019(\u2080-\u2089]|[-.][A-Za-z]| ?[=≈+]))"
)
_MARKUP = r"(?:[\s*:$>#{\"\u201c\u2013\u2014\u2192-]|\\boxed|\\[(\[])*"
_HEDGE = (
    r"(?:(?:\w+ly|therefore|thus|then|hence|indeed|still|most|it is|it's|I (?:believe|think)|that"
    r"|given by),? )*"
)
_OPTION = rf"{_MARKUP}{_HEDGE}{_MARKUP}(?:\(?{_NAMED})?{_MARKUP}{_LETTER}"
_BEST = r"(?:correct|right|best|final|closest|nearest|intended|only|matching|most \w+|appropriate)"
_IS = r"(?: (?:\w+ly )?(?:is|would be|should be|must be|remains|seems to be)\b|\** ?[:=\u2013\u2014])"


def _patterns(*sources: str) -> list[re.Pattern[str]]:
    return [re.compile(source, re.M) for source in sources]


_DECLARES = _patterns(
    rf"(?i:(?<!incorrect )(?<!wrong )(?<!first )(?<!initial )\banswer(?: choice)?"
    rf"(?: (?:to|for|among|from) [^.:\n]{{1,60}}?| here)?{_IS}){_OPTION}",
    rf"(?i:\b(?:{_BEST}|my) (?:\w+ )?(?:option|choice|selection|response|match|one)"
    rf"(?: (?:to|for|among|from) [^.:\n]{{1,60}}?| here)?{_IS}){_OPTION}",
    rf"(?i:^[#* ]*(?:final |correct )?(?:answer|choice|option)[*: ]*$){_OPTION}",
    rf"(?i:\b(?:choose|select|pick|go(?:ing)? with|stick with))(?!\w){_OPTION}",
    rf"(?i:{extract.ANSWER_IN_OTHER_LANGUAGES})(?: \w+)?"
    rf"(?:\** ?:| (?:ist|lautet|est|es|é|è)\b| \u2014|は|은)(?: la\b)?{_OPTION}",
    rf"(?:答案|正确选项|正确的选项|正解)(?:应该?|就)?[是为选:]*{_OPTION}",
    rf"(?<![不没])选择?(?!项){_OPTION}",
    rf"<answer>{_OPTION}",
    rf"\\boxed\{{[\s*]*(?:{_NAMED})?{_LETTER}(?:(?<=[)\]])|(?=[.):]|\s*[}}(,\u2013\u2014]))",
    rf"\n[*$( ]*{_LETTER}[*$). ]*\Z",
)
_TIES_TO_A_RESULT = _patterns(
    r"(?i:\b(?:correspond(?:s|ing)? to|match(?:es|ing)?|(?:agrees?|consistent|aligns?) with"
    rf"|close(?:st)? to|points to|leaves|(?:which|that|this) is|i\.e\.,?|namely)){_MARKUP}{_HEDGE}"
    rf"(?:{_NAMED}|answer |(?=[(\[])|(?<=\*)|(?=[A-J][.)*]?$)){_MARKUP}{_LETTER}",
    rf"[(\u2192\u21d2][\s*]*{_NAMED}[\s*]*{_LETTER}",
    rf"{_LETTER}\)?\**(?: \([^()]{{0,120}}\))?\** (?:is|must be|would be) {_HEDGE}(?:the )?"
    rf"(?:{_BEST}|answer)\b",
    rf"^[-* ]*(?:{_NAMED})?{_LETTER}[.):*][^\n]*(?:[\u2713\u2714\u2705]|\W (?i:correct)\W*$)",
    rf"(?:对应|符合|即)于?{_OPTION}",
    rf"{_LETTER}\**(?:项|选项)?(?:是)?正确",
)
_SINGLES_OUT = _patterns(
    rf"\*\*(?:{_NAMED})?{_LETTER}(?:(?<=[)\]])|(?=[.):*]))",
    rf"{_NAMED}\**{_LETTER}",
    rf"^(?:{_NAMED})?{_LETTER}(?:(?<=[)\]])|(?=[.):]|$))",
    rf"(?:\b(?:is|are|be)|:)[\s*]+(?=[(\[]|[A-J][.)]){_LETTER}",
    rf"(?<= )(?=\([A-J]\)[.*]*$){_LETTER}",
)

_A_WORD = re.compile(r" (?!(?:is|because|as|since|with|which|for|and|or|but)\b)[a-z]")
_ANOTHER = re.compile(
    r"[)*}$]*(?:,|/| ?&|,? (?:or|and)|\u3001|或|和| \(or|[^.\n]*\b(?:or maybe|or perhaps))"
    rf" ?(?:{_NAMED}|possibly |maybe )?(?:[*($]|\\boxed\{{)*[A-J](?![A-Za-z0-9'\u2019-]| [a-z]{{2}}(?<! is)(?<! ar)(?<! de))"
)
_AFTER_ANOTHER = re.compile(rf"\b[A-J][)*}}$]*(?:,|,? or|,? and) (?:{_NAMED})?[*($]*\Z")
_REJECTS = re.compile(
    r"[)*]*(?: \([^()]*\))? (?:is|would be|are) (?:wrong|incorrect|not|false|tempting)\b"
)
_DOUBTS = re.compile(
    r"(?i:\b(?:if(?! I (?:have|had|must|were forced))|unless|whether|suppose|assuming|neither"
    r"|at first|initially|tempt\w+|mistakenly|might|rules? out|eliminat\w+)\b[^.;\n]*"
    r"|(?:\bnot|n't|\bnever|rather than|instead of|\bunlike) (?:\w+ ){0,2}\W*)\Z"
)
_TURNS = re.compile(r"(?i:\b(?:but|however|so|thus|therefore|hence)\b)")
_FAULTS = re.compile(r"(?i:\b(?:wrong|incorrect|false|not|fails?|too \w+|ignores|would)\b|n't|[✗❌])")


def choice_of(trace: Trace) -> str | None:
    """Return the letter of the option that a trace chooses, if its question has options."""
    if not (trace.lettered_options or gold_letter(trace)):
        return None
    letter = stated_choice(answer_text(trace) or "", trace.lettered_options)
    return None if letter == UNDECIDED else letter


def gold_letter(trace: Trace) -> str | None:
    """Return the letter of the right option, whether the gold is that letter or its text."""
    options, gold = trace.lettered_options, tidy(extract.gold_answer(trace.gold or ""))
    if re.fullmatch("[A-J]", gold):
        return gold
    if by_text := _option_equal_to(gold, options):
        return by_text
    found = re.fullmatch(rf"(?:{_NAMED})?\(?([A-Ja-j])(?:\)?|[.):] .+)", gold)
    letter = found[1].upper() if found else ""
    return letter if letter in options or re.fullmatch(r"\([A-J]\)", gold) else None


def stated_choice(reply: str, options: Options) -> str | None:
    """Return the letter that a reply chooses, UNDECIDED if it wavers, or None if it names none."""
    reply = extract.before_next_question(reply)[-LONGEST_REPLY:]
    text = _plain(extract.json_answer(reply) or reply)
    letters = "".join(options) or LETTERS
    if declared := list(_choices(text, _DECLARES, letters)):
        return _unless_a_name(max(declared), text, options)
    by_text = _by_own_text(reply, options)
    if tied := {letter for _, letter in _choices(text, _TIES_TO_A_RESULT, letters)}:
        return _only(tied | {by_text} if by_text else tied)
    singled_out = {
        letter
        for place, letter in _choices(text, _SINGLES_OUT, letters)
        if not _FAULTS.search(re.split(r"\n|(?<=\w\w)\. ", text[place:], maxsplit=1)[0])
    }
    if by_text:
        return by_text if by_text in singled_out or len(singled_out) != 1 else UNDECIDED
    return _only(singled_out) if singled_out else None


def _only(letters: set[str]) -> str:
    return min(letters) if len(letters) == 1 else UNDECIDED


def _plain(text: str) -> str:
    """Remove the LaTeX that only sets a font or a space, and keep lines, boxes and bold type."""
    for _ in range(2):
        text = re.sub(r"\\(?:text\w*|math(?:rm|bf|sf)|bf)\s*\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\(?:[,;:! ]|q?quad|displaystyle|left|right)|~", " ", text)
    text = text.translate(str.maketrans("\uff08\uff09\uff1a\uff0e\uff0c\u3002", "():.,."))
    return re.sub(r" ?\n ?", "\n", re.sub(r"[^\S\n]+", " ", text)).strip()


def _choices(
    text: str, patterns: Sequence[re.Pattern[str]], letters: str
) -> Iterator[tuple[int, str]]:
    """Yield the offset and the letter of each match that is not supposed, denied or a word."""
    for match in (match for pattern in patterns for match in pattern.finditer(text)):
        group = "bracketed" if match["bracketed"] else "bare"
        letter, place = match[group].upper(), match.start(group)
        before, after = text[max(place - 200, 0) : place], text[match.end() : match.end() + 200]
        is_named = re.search(rf"{_NAMED}\W*\Z", before)
        is_word = match["bare"] in ("A", "I") and not is_named and _A_WORD.match(after)
        # In "I first had B, but the answer is C", the doubt ends at "but".
        is_doubted = _DOUBTS.search(_TURNS.split(before)[-1])
        if letter not in letters or is_word or is_doubted:
            continue
        is_open = _ANOTHER.match(after) or _AFTER_ANOTHER.search(before) or _REJECTS.match(after)
        yield place, UNDECIDED if is_open else letter


def _unless_a_name(declared: tuple[int, str], text: str, options: Options) -> str:
    """In "The answer is E. coli", the letter only begins the text of an option."""
    place, letter = declared
    named = (one for one, own in options.items() if len(own) > 3 and text.startswith(own, place))
    return next(named, letter)


def _by_own_text(reply: str, options: Options) -> str | None:
    """Return the option whose text or value the reply gives as its answer."""
    if stated := extract.stated_answer(reply):
        return _option_equal_to(stated, options) or _option_within(stated, options)
    bold = {_option_equal_to(part, options) for part in re.findall(r"\*\*(.+?)\*\*", reply)}
    if len(bold := bold - {None}) == 1:
        return bold.pop()
    closing = extract.closing_line(reply) or ""
    return _option_equal_to(closing, options) or _option_within(closing, options)


def _option_equal_to(answer: str, options: Options) -> str | None:
    # Of "s = a t", an option may have only the right side.
    for given in (answer, re.split(r"=|≈|\\approx", answer)[-1]):
        same = [letter for letter, text in options.items() if _same(given, text)]
        if len(same) == 1:
            return same[0]
    return None


def _same(answer: str, option: str) -> bool:
    given, own = leading_number(tidy(answer)), leading_number(tidy(option))
    if given and own and given.value == own.value and not given.suffix.strip():
        return own.is_plain
    return _spelling(answer) == _spelling(option) != ""


def _spelling(text: str) -> str:
    """Reduce a text to what two spellings of one answer have in common."""
    text = re.sub(r"\\[dt]?frac\{(\w+)\}\{(\w+)\}", r"\1/\2", tidy(text))
    text = re.sub(r"\A(?i:the|an?) (?=[a-z]{3})", "", text)
    text = text.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉\u00d7\u03bc\u00b5", "0123456789xuu"))
    for command, sign in {"times": "x", "mu": "u", "pi": "π", "Omega": "Ω", "cdot": ""}.items():
        text = text.replace(f"\\{command}", sign)
    # Case tells mV from MV, and nothing in a word.
    text = re.sub(r"[A-Z][a-z]{2,}", lambda word: word[0].lower(), text)
    return re.sub(r"[\s{}_*·]", "", text)


def _option_within(sentence: str, options: Options) -> str | None:
    """Return the one option that a sentence ends with, as in "So the gas is argon"."""
    said = tidy(sentence[-extract.LONGEST :])
    mentioned = [
        letter
        for letter, text in options.items()
        if text and re.search(rf"(?<![\w.]){re.escape(tidy(text))}(?!\w|\.\d)", said, re.I)
    ]
    if len(mentioned) != 1 or _FAULTS.search(said) or re.search(r"(?i)\b(if|or|than)\b|\?", said):
        return None
    ending = re.split(r"\b(?:is|are|be)\b(?: about| approximately)?:?", said)[-1]
    return mentioned[0] if _same(ending.strip(), options[mentioned[0]]) else None
