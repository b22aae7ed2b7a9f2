"""Gives a step a title, by choosing and trimming the sentence that best says what it does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rg_local.traces.formulas import replace_formulas
from rg_local.traces.sentences import split_sentences

USUAL_LENGTH = 60
LONGEST = 90

_CHARACTERS_READ = 2500
_SENTENCES_READ = 14
_BEST_SENTENCE_SCORE = 3.9
"""Only a heading can score more than this in `_candidate`."""

_UNCLOSED_FORMULA = re.compile(r"\\\[|\\\(|\$\$|\\begin\{")
_MASK = "\ue000"
"""Stands for each character of a formula, so that nothing splits or cuts it."""

_LINE = re.compile(r"\S(?:.*\S)?")
_MARKUP = re.compile(
    r"\A(?:#+|\\?[-*•>]\s|\*(?=\w)|\d+[.)]\s|\s)+"
    r"|(?<=:) -(?= )|(?<![\w)])\*\*|\*\*(?![\w(])|</?think>"
)
_HEADING = re.compile(r"#+ |(?:\d+\. )?\*\*[^*]+\*\*:?\Z")
_FILLER = re.compile(
    r"\A(?:(?:okay|ok|alright|all right|so|now|well|hmm+|and|then|but|oh|ah|yes|also|next|first"
    r"|wait(?: a (?:second|minute|moment))?|hold on|actually|however|therefore|thus|hence|anyway"
    r"|alternatively|similarly|additionally|moreover|finally|again|maybe|perhaps|right(?=,)"
    r"|probably|another (?:point|angle|thought|thing)(?=:)|(?:to start|to begin|that said)(?=,)"
    r"|no(?=,)|just to be (?:sure|thorough|safe)|in any case|on the other hand|step \d+[:.]"
    r"|let(?: me|'s) (?:see|think)(?=[,:])|i (?:think|guess)(?: that)?(?! of| about)"
    r"|(?:note|notice|i know|we know) that|th(?:is|at) means(?: that)?)(?![\w'-])[\s,.:;!—]*)+",
    re.I,
)
_INTENT = re.compile(
    r"\A(?:let(?: me|'s| us)|(?:i|we)(?:'ll| will| need to| should| can| could| have to| want to)"
    r"|it's (?:better|easier) to)\s+(?:(?:also|just|now|first|try to|then|quickly)\s+)*(?!not\b)",
    re.I,
)
_ACTION = re.compile(
    r"(?:comput|calculat|find|solv|check|verif|us|substitut|plug|simplif|expand|consider|appl"
    r"|express|count|test|try|compar|deriv|factor|set|defin|denot|assum|suppos|recall|convert)"
    r"(?:e|y|ing|ying|ging|ting)?\b",
    re.I,
)
# A comma alone is no place to stop: it may be in a list, or come before the main clause.
_CLAUSE_END = re.compile(
    r"[;:]\s|\s[—\u2013]\s|—|[\uff0c\uff1b\uff1a]|\s\((?=[a-z]{2,}\W)"
    r"|, (?=(?:so|or maybe|like|i\.e|e\.g|[a-z]{2,}ing|and (?:then|so|the|we|i|it|this|that))\b)"
    r"|,? (?=(?:because|which|so that|to (?:see|make sure|ensure)|but|where|such as)\b)"
    r"|(?<!that)(?<!and),? (?=since\b)"
)
_SUBORDINATE = re.compile(
    r"(?:if|since|because|when|given|while|although|as|for|in|from|earlier|once|after|with)\b", re.I
)
_CONDITION = re.compile(r"\b(?:that|maybe|perhaps) (?:if|when|since|for|in|while)\b[^,]*\Z")
_MAIN_CLAUSE = re.compile(
    r",\s(?:then\s)?(?=(?:the|we|i|it|its|there|they|their|this|each|all|let|maybe|perhaps)\b)"
    r"|,? then\s",
    re.I,
)
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]{2,}(?:'[a-z]+)?")
_SYMBOLS = re.compile(rf"{_MASK}+|\d+|[=<>≈≤≥]")

_FUNCTION_WORDS = """
a about after all also am an and any are as at be because been before being between both but by can
could did do does each either even for from had has have here how i if in into is it its let like
may me might more most must my no not of on once one only or other our out over should so some such
than that the their them then there these they this those through to too up us very was we were what
when where whether which while who why will with would you your
aren couldn didn doesn don isn shouldn wasn won wouldn
"""
_VAGUE_WORDS = """
again alternative angle another answer anything approach attempt back better bit calculation
calculations careful carefully case check checks complex complicated confirm confused confusing
consider correct correctly different differently done double down earlier easier else entirely error
fine further get getting gives go going good got hard help helpful idea instead involved just know
lead little look looks made make makes maybe mean means messy method miss missed missing mistake
move need needs now okay perhaps possible previous problem proceed progress question quite really
reasoning recap reconsider result right same second see seem seems sense simpler solution solve
something somewhere start step steps still stuck sure take tedious thing things think thinking
thought time tricky try trying understand use verify wait want way well work works wrong yes
"""
_DANGLING = frozenset(_FUNCTION_WORDS.split())
_EMPTY = _DANGLING | frozenset(_VAGUE_WORDS.split())


@dataclass(frozen=True)
class _MaskedText:
    """Some text, and a copy of the same length in which formulas are masked."""

    shown: str
    masked: str

    def __getitem__(self, span: slice) -> "_MaskedText":
        return _MaskedText(self.shown[span], self.masked[span])

    def __len__(self) -> int:
        return len(self.shown)

    def without(self, pattern: re.Pattern[str]) -> "_MaskedText":
        text = self
        for match in reversed(list(pattern.finditer(self.masked))):
            before, after = text[: match.start()], text[match.end() :]
            text = _MaskedText(before.shown + after.shown, before.masked + after.masked)
        return text

    def trimmed(self) -> "_MaskedText":
        start = len(self) - len(self.masked.lstrip())
        return self[start : len(self.masked.rstrip(" .,:;\u3002\uff0c\uff1a"))]

    def content(self) -> float:
        """Counts the words that are about the subject. Mathematics counts for a little."""
        words = (word.split("'")[0] for word in _WORD.findall(self.masked.lower()))
        specific = [word for word in words if word not in _EMPTY]
        return len(specific) + min(len(_SYMBOLS.findall(self.masked)), 3) * 0.5


def title(text: str) -> str:
    """Returns a title of at most `LONGEST` characters that is never cut inside a formula."""
    best, best_score = "", float("-inf")
    for place, sentence in zip(range(_SENTENCES_READ), _sentences(text), strict=False):
        # A step tends to say first what it sets out to do.
        lateness = 0.7 * place**0.8
        if best_score >= _BEST_SENTENCE_SCORE - lateness and not _HEADING.match(sentence.masked):
            continue
        candidate, score = _candidate(sentence)
        score -= lateness
        if candidate and score > best_score:
            best, best_score = candidate, score
    if not best:
        return _last_resort(text)
    return (
        best[0].upper() + best[1:]
        if re.match(r"[a-z]{2,}[ ,:'-](?![-=+*/(])|a [a-z]{3}", best)
        else best
    )


def _sentences(text: str) -> Iterator[_MaskedText]:
    shown = text[:_CHARACTERS_READ].replace(_MASK, " ").replace("\u2019", "'")
    shown = replace_formulas(shown, lambda formula: _inline(formula.source))
    shown = re.sub(r"[^\S\n]+", " ", shown)
    # A formula on a line of its own completes the sentence that leads to it.
    shown = re.sub(
        r"(?<=[:a-z,]) ?\n\s*(?=\\\(|\$)|(?<=:) ?\n\s*(?!\d+\. )(?=[^\n]{0,25}=)", " ", shown
    )
    masked = replace_formulas(shown, lambda formula: _MASK * len(formula.source))
    if unclosed := _UNCLOSED_FORMULA.search(masked):
        masked = masked[: unclosed.start()]
    whole = _MaskedText(shown[: len(masked)], masked)
    sentences = [
        whole[line.start() : line.end()]
        for span in split_sentences(masked)
        for line in _LINE.finditer(masked, *span)
    ]
    # If only the start of the text was read, the last sentence may have lost half a formula.
    if len(text) > _CHARACTERS_READ and len(sentences) > 1:
        sentences.pop()
    return (s for s in sentences if _WORD.search(s.shown) or _SYMBOLS.search(s.masked))


def _inline(formula: str) -> str:
    """Puts a formula on one line, and makes a displayed one inline."""
    if formula.startswith(("\\[", "$$")):
        formula = f"\\({formula[2:-2].strip().rstrip('.,')}\\)"
    return " ".join(formula.split())


def _candidate(sentence: _MaskedText) -> tuple[str, float]:
    """Returns the title that a sentence would give, and how good it is."""
    if sentence.masked.startswith("|"):
        return "", 0
    is_heading = bool(_HEADING.match(sentence.masked))
    text = _without_opener(sentence.without(_MARKUP).without(_FILLER))
    has_intent = bool(_INTENT.match(text.masked))
    text = text.without(_INTENT).trimmed()
    # In "Check that: 8/2 is 4", only what follows the colon says anything.
    lead, colon, _ = text.masked.partition(": ")
    if colon and len(text) > USUAL_LENGTH and not text[: len(lead)].content():
        text = text[len(lead) + 2 :].without(_FILLER)
    text, is_cut = _shortened(text)
    content = text.content()
    score = min(content, 4) * 0.6 - max(len(text) - USUAL_LENGTH, 0) / 40
    if content < (1 if is_heading else 1.5):
        score -= 8
    elif is_heading:
        score += 3
    elif has_intent or _ACTION.match(text.masked):
        score += 1.5
    if len(_WORD.findall(text.masked)) < 2 and not is_heading:
        score -= 1.5
    if re.match(r"(?:th(?:is|at|ese)|it|which|where|they)\b", text.masked, re.I):
        score -= 1
    if _dangles(text) or text.masked.startswith("="):
        score -= 4
    if is_cut and not _is_complete(text.masked):
        score -= 2
    if is_cut:
        return text.shown and f"{text.shown}…", score - 2.5
    return text.shown, score


def _shortened(text: _MaskedText) -> tuple[_MaskedText, bool]:
    """Drops later clauses, or failing that later words. Also returns whether a clause was cut."""
    if len(text) <= USUAL_LENGTH + 15:
        return text, False
    ends = [match.start() for match in _CLAUSE_END.finditer(text.masked, 0, LONGEST + 12)]
    ends = [end for end in ends if _is_complete(text.masked[:end])]
    clauses = [text[:end].trimmed() for end in [*ends, len(text)] if end <= LONGEST]
    whole = [clause for clause in clauses if clause.content() >= 2.5 and not _dangles(clause)]
    if whole:
        return min(whole, key=lambda clause: abs(len(clause) - USUAL_LENGTH)), False
    if len(text) <= LONGEST:
        return text, False
    # Cutting only between two words, or before a word, keeps mathematics in plain text whole.
    gaps = re.finditer(
        r" (?=[^\W\d_]{3,}[ ,])|(?<=[\u3040-\u9fff])(?=[\u3040-\u9fff])", text.masked[:LONGEST]
    )
    for gap in reversed(list(gaps)):
        start = text[: gap.start()].trimmed()
        if _is_balanced(start.masked) and not _dangles(start):
            return start, True
    return text[:0], True


def _is_balanced(masked: str) -> bool:
    opened, closed = (sum(map(masked.count, marks)) for marks in ("([{“", ")]}”"))
    return opened <= closed and masked.count('"') % 2 == 0


def _is_complete(masked: str) -> bool:
    """Says whether the start of a sentence can stand alone, which "If the base is odd" cannot."""
    if _SUBORDINATE.match(masked) and not _MAIN_CLAUSE.search(masked):
        return False
    return _is_balanced(masked) and not _CONDITION.search(masked)


def _without_opener(text: _MaskedText) -> _MaskedText:
    """Drops the subordinate clauses that open a long sentence, and keeps the main one."""
    while len(text) > LONGEST and _SUBORDINATE.match(text.masked):
        starts = (match.end() for match in _MAIN_CLAUSE.finditer(text.masked))
        start = next((start for start in starts if _is_balanced(text.masked[:start])), None)
        if start is None:
            break
        text = text[start:].without(_FILLER)
    return text


def _dangles(text: _MaskedText) -> bool:
    last = text.masked.rpartition(" ")[2]
    return (last in _DANGLING and last not in ("a", "i", "it", "this")) or last.endswith(
        tuple("=+-*/^<>≈≤≥·\u00d7")
    )


def _last_resort(text: str) -> str:
    """Names a step that has no sentence, or only formulas that are too long to show."""
    plain = " ".join(text[:_CHARACTERS_READ].split())
    if 0 < len(plain) <= LONGEST:
        return plain
    return "A calculation" if re.search(r"[=\\$]|\d", plain) else "Untitled step"
