"""Finds where a number or an expression is reached as a result, and not merely written."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache

from rg_local.answers.extract import last_boxed
from rg_local.answers.normalize import Value, value_of
from rg_local.answers.notation import NUMERAL, amount, comparable, skeleton, typed
from rg_local.answers.suppositions import Mention, is_supposed

ENOUGH_EVIDENCE = 2.5
"""What `_evidence` must reach. An intermediate result often equals a small answer by chance."""
NEAR = 4
"""Results within this many sentences belong to one arrival at the answer."""
FAR = 40
"""A model that has found its answer comes back to it within this many sentences."""

_HEDGE = r"(?:(?:about|approximately|exactly|just|indeed|still|also|only|then|simply|again|an?) )*"
_LEADS_TO = re.compile(
    r"(?:[=≈:→]|\b(?:is|are|be|was|were|equals?|gives?(?: us| me)?|gets?|got|yields?|makes?|made"
    r"|becomes?|leaves?|leaving|totals?|totaling|ha(?:s|ve|d)|needs?"
    r"|(?:comes?|equal|up|s|very close) to|total of|result(?:s|ing) in|left with|giving|making"
    r"|\w+(?:ifies|duces) to|so|thus|therefore|hence|\w+'s))[ ,]*" + _HEDGE + r"\Z",
    re.I,
)
_CONCLUDES = re.compile(r"\W*(?:so|thus|therefore|hence|finally|that means|in total)\b", re.I)
_RECALLS = re.compile(r"\b(?:earlier|previously|initially|at first)\b", re.I)
_OPERATES = re.compile(
    r"\w|\.\d|[\^!(√π]| \(\w\w?\W{1,2}[-+\w]"
    r"|[)°]? ?(?:[-+*/^=<>≤≥\u00f7]|(?:plus|minus|times|divided|multiplied|mod|x)\b)"
)
_IS_OPERAND = re.compile(
    r"(?:[\w)°] ?[-+*] ?|[<>≤≥≠]=? ?|"
    r"\b(?:(?:greater|less) than|between(?: \S+ and)?|plus|minus|times) )\Z"
)
_ADDS = re.compile(r"\+|sum|add|plus|total|answer", re.I)
_CLAUSE_BREAK = re.compile(r"[,:;] |\b[A-Za-z]{2,} ")
_UNKNOWN = re.compile(r"(?<![A-Za-z'])[a-z]\d?\b")
_SUPPOSES = re.compile(
    r"\b(?:if|whether|suppose|assum\w+|say|try|possible|example|unless|let \w|not|\w+n't)\b"
    r"[^,;:]*\Z",
    re.I,
)
_NAMES_ANSWER = re.compile(
    r"\banswer\b(?: to [^,.=]{0,30}?)?[ *]*(?::|=|is|(?:would|should|must|will|might|could|to) "
    rf"(?:\w+ )?be|(?:still|remains)(?: is)?)[ :*]*(?:(?:likely|probably) )?{_HEDGE}",
    re.I,
)
_MAY_STATE = re.compile("nswer|go with|guess|settle on")
_SETTLES = re.compile(
    r"\bI(?:'ll| will| should|'m going to| have to)(?: \w+){0,3}?"
    r" (?:go with|guess|settle on) (?!.*=)",
    re.I,
)
_TURNS_TO_CHECKING = re.compile(
    r"answer|double-check|check|verify|make sure|straightforward|that seems|is that|confirm"
    r"|mistake|that's it|recap|wait",
    re.I,
)
_CALCULATES = re.compile(
    r"\d ?[-+*/] ?\$?\d[^=]*=|\d (?:plus|minus|times|(?:divided|multiplied) by) \$?\d"
)
_SOLVES = re.compile(r"\b([A-Za-z]\w?) ?= ?(-?\d+)\W*\Z")
_QUOTES_OPTION = re.compile(
    r"(?:\b[A-J][:)] |(?:(?i:option|choice) [A-J]|\"[A-J]\") is |\A\W*[A-J][.:)] \w{1,3} ?=\W*)\Z"
)
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve"
_SPELLING = {str(number): word for number, word in enumerate(_SPELLED.split())}
_ANGLES = ("180", "360")
_ASKED_SUM = re.compile(r"(?i:find|compute|what is) (?:the value of )?(\w(?:\^?\w)?(?: ?\+ ?\w+)+)")
_WORD = re.compile(r"[a-z]{3,}")
_EMPTY_WORDS = """the and for that this with what how many much find does did will are was were has
have had her his she they their from all its number value answer your please step reason put final
within boxed can would where which such there each after therefore thus hence"""
_EMPTY = frozenset(_EMPTY_WORDS.split())


class ResultFinder:
    """Searches the sentences of one trace, which have no typography."""

    def __init__(self, question: str, sentences: Sequence[str]) -> None:
        self.sentences = sentences
        self.typed = cache(lambda place: typed(sentences[place]))
        """The sentence at a place, in plain notation."""
        self._found: dict[Value, list[Mention]] = {}
        # A drawing's code would pass for the sentence that asks, and its coordinates for givens.
        question = typed(re.sub(r"(?s)\[asy\].*?\[/asy\]", "", question)[-3000:])
        self._question = skeleton(question)
        self._given = {amount(found) for found in NUMERAL.findall(question)}
        self._question_words = set(_WORD.findall(question.lower()))
        parts = re.split(r"(?<=[.?]) ", question)
        asking = [p for p in parts if re.search(r"\?|(?i:find|compute|calculate|determine)", p)]
        self._asked_words = _stems((asking or parts)[-1])
        # As in "find m + n", after which any "m + n = 17" is a candidate.
        asked = _ASKED_SUM.findall(question)
        self._asked_sum = asked and re.compile(
            r"(?<![\w+*-])" + " ?".join(map(re.escape, asked[-1].replace(" ", "")))
            + r" ?(?:=|is|would be) ?"
        )  # fmt: skip

    def stated(self, kind: str) -> Iterator[Mention]:
        """Yield each sentence that boxes a value of this kind, or calls it the answer."""
        for place, sentence in enumerate(self.sentences):
            if sentence.startswith("```"):
                continue
            if "boxed" in sentence:
                found = comparable(value_of(last_boxed(sentence)))
                text, end = sentence, sentence.rindex("boxed")
            elif _MAY_STATE.search(sentence) or (self._asked_sum and "+" in sentence):
                text = self.typed(place)
                found, end = self._named(text, kind)
            else:
                continue
            if found and (found.kind == kind or (kind, found.kind) == ("expression", "number")):
                yield self._mention(place, found, text, end)

    def _mention(self, place: int, value: Value, text: str, end: int) -> Mention:
        previous = self.sentences[place - 1] if place else ""
        return Mention(place, value, not is_supposed(text, end, previous))

    def _named(self, text: str, kind: str) -> tuple[Value | None, int]:
        """The value that a sentence calls the answer, and where the words that do so end."""
        cue = (self._asked_sum and self._asked_sum.search(text)) or _NAMES_ANSWER.search(text)
        cue = cue or _SETTLES.search(text)
        if not cue or _SUPPOSES.search(text, 0, cue.start()):
            return None, 0
        clause = re.split(r"[,;] (?=[a-z]{2})|\?| (?:but|because|which|since)\b", text[cue.end() :])
        # In "the answer is 5 + 11 = 16", the value comes last.
        last = re.split(r"[=≈] ?", clause[0])[-1].strip()
        if kind == "expression":
            return None if _WORD.search(last) else comparable(value_of(last)), cue.end()
        number = NUMERAL.match(last)
        if not number or _OPERATES.match(last, number.end()):
            return None, 0
        # Where m + n is asked for, "the answer is 25/8" is not one yet.
        return None if self._asked_sum and "/" in number[0] else value_of(number[0]), cue.end()

    def first_reached(self, value: Value, stated_at: int | None, strict: bool) -> int | None:
        """The first sentence that has the value as its result, given the first that states it."""
        places = [one.place for one in self.results(value)]
        if stated_at is not None:
            places = [*(place for place in places if place < stated_at), stated_at]
        places = self._without_other_quantities(places)
        needed = ENOUGH_EVIDENCE + strict
        for index, place in enumerate(places):
            # If the final answer is never stated, the last result that equals it must be it.
            is_last = place == places[-1] and (stated_at is not None or not strict)
            if is_last or self._evidence(value, place, places[index + 1 : index + 2]) >= needed:
                return self._earliest_of_same(places[: index + 1])
        return None

    def answers_to_question(self, value: Value) -> list[int]:
        """The sentences that name what the question asks for, and then firmly give the value."""
        hint = _in_every_spelling(value)
        return [
            place
            for place in range(len(self.sentences))
            if hint.search(self.sentences[place])
            and self._on_topic(self.sentences[place]) >= 0.5
            and (end := self._end_of_result(place, value))
            and self._on_topic(self.typed(place)[:end]) >= 0.5
            and not NUMERAL.search(self.typed(place), end)
            and self._mention(place, value, self.typed(place), end).is_firm
            and self._evidence(value, place, []) >= ENOUGH_EVIDENCE
        ]

    def concludes(self, place: int) -> bool:
        """Whether a sentence draws a conclusion, and does not recall an earlier one."""
        return bool(_CONCLUDES.match(self.sentences[place])) and not self.recalls(place)

    def recalls(self, place: int) -> bool:
        """Whether a sentence speaks of what was found before."""
        return bool(_RECALLS.search(self.sentences[place]))

    def _end_of_result(self, place: int, value: Value) -> int | None:
        return _end_of_result(self.typed(place), value, place == len(self.sentences) - 1)

    def is_given(self, number: Fraction) -> bool:
        """Whether the question has this number."""
        return number in self._given

    def _on_topic(self, text: str) -> float:
        """The share of the words of what is asked that the text has."""
        return len(self._asked_words & _stems(text)) / max(len(self._asked_words), 1)

    def _earliest_of_same(self, places: Sequence[int]) -> int:
        """Go back from the last place, to the calculation that it sums up or says again."""
        first = places[-1]
        same, equations = [self._gist(first)], _SOLVES.findall(self.sentences[first])
        for place in reversed(places[:-1]):
            gist, own = self._gist(place), _SOLVES.findall(self.sentences[place])
            solves_same = own and own == equations
            if first - place <= NEAR or solves_same or any(_alike(gist, other) for other in same):
                first, same = place, [*same[-NEAR:], gist]
        return first

    def _gist(self, place: int) -> tuple[set[str], set[str]]:
        sentence = self.sentences[place]
        return set(re.findall(r"\d+(?:\.\d+)?", sentence)), _stems(sentence)

    def results(self, value: Value) -> list[Mention]:
        """Every sentence that arrives at the value, whatever the value stands for there."""
        if value not in self._found:
            self._found[value] = list(self._with_result(value))
        return self._found[value]

    def _with_result(self, value: Value) -> Iterator[Mention]:
        # Most sentences can be passed over without rewriting their notation.
        hint = _in_every_spelling(value)
        word = _SPELLING.get(value.canonical)
        # A number of the question is mostly spelled out to restate it, as in "two colours".
        is_new = (
            word and word not in self._question_words and int(value.canonical) not in self._given
        )
        spelled = f" {word} " if is_new else None
        for place, written in enumerate(self.sentences):
            if spelled and spelled in written:
                text = self.typed(place).replace(spelled, f" {value.canonical} ")
            elif hint.search(written) and not written.startswith("```"):
                text = self.typed(place)
            else:
                continue
            end = _end_of_result(text, value, is_closing=place == len(self.sentences) - 1)
            if end is not None:
                yield self._mention(place, value, text, end)

    def _comes_up_again(self, value: Value, place: int) -> bool:
        hint = _in_every_spelling(value)
        return any(
            hint.search(self.sentences[later]) and _occurrences(self.typed(later), value)
            for later in range(place + 1, min(place + FAR, len(self.sentences)))
        )

    def _without_other_quantities(self, places: Sequence[int]) -> list[int]:
        """Drop the results that are plainly not of the quantity that the question asks for."""
        kept, is_constant = [], False
        for place in places:
            text = self.typed(place)
            # A number that belongs to a condition comes back in all that is derived from it.
            is_constant = is_constant or self._is_condition(text)
            if self._asked_sum:
                fits = bool(
                    self._asked_sum.search(text) or (_ADDS.search(text) and not is_constant)
                )
            else:
                fits = not is_constant or self._on_topic(text) >= 0.5
            # Shortly before the answer is given, a hit by chance is unlikely and costs little.
            if fits or places[-1] - place <= FAR:
                kept.append(place)
        return kept

    def _is_condition(self, text: str) -> bool:
        """Whether it ends in an equation such as "x^2 + y^2 = 196", in the model's own unknowns."""
        equations = [clause for clause in _CLAUSE_BREAK.split(text) if "=" in clause]
        left = equations[-1].partition("=")[0] if equations else ""
        relates_unknowns = len(set(_UNKNOWN.findall(left))) > 1 and re.search("[-+]", left)
        return bool(relates_unknowns) and skeleton(left) not in self._question

    def _evidence(self, value: Value, place: int, following: Sequence[int]) -> float:
        """Weigh the signs that a result is the answer to the question, and no step towards it.

        `following` holds the next sentence that has this result, if there is one.
        """
        sentence = self.sentences[place]
        is_given = value.kind == "number" and self.is_given(Fraction(value.canonical))
        size = len(value.canonical.rstrip("0")) + value.canonical.endswith("0") / 2
        rarity = 0 if is_given else {1: 0, 1.5: 0.75, 2: 1.25, 2.5: 1.75}.get(size, 2.5)
        rarity = 0 if value.canonical in _ANGLES and _is_of_angles(sentence) else rarity
        on_topic = self._on_topic(sentence)
        after = " ".join(self.sentences[place + 1 : place + 4])
        concludes = bool(_CONCLUDES.match(sentence))
        calculates = bool(_CALCULATES.search(sentence))
        # As in "So she can miss 4 classes", which has the question's words and no other number.
        sums_up = concludes and on_topic > 0 and len(NUMERAL.findall(sentence)) == 1
        # A result that the reasoning leaves without another word most likely came by chance.
        is_dropped = (
            on_topic < 0.3
            and any(other - place > FAR for other in following)
            and not self._comes_up_again(value, place)
        )
        return (
            rarity
            - 1.5 * is_dropped
            + min(3 * on_topic, 1.5)
            + 0.5 * concludes
            + 0.75 * (sums_up and not is_given)
            # A number of the question is more often restated than found.
            + is_given * (0.5 if calculates else 0 if concludes or "=" in sentence else -1)
            + 1.0 * bool(_TURNS_TO_CHECKING.search(after) or not after)
            + 0.5 * any(other - place <= NEAR for other in following)
        )


def _alike(one: tuple[set[str], set[str]], other: tuple[set[str], set[str]]) -> bool:
    """Whether two sentences have the same operands, or mostly the same words."""
    has_same_words = len(one[1] & other[1]) > 0.6 * len(one[1] | other[1])
    return (len(one[0]) > 2 and one[0] == other[0]) or has_same_words


def _stems(text: str) -> set[str]:
    """The beginnings of the words that carry a text's meaning."""
    words = (
        word
        for word in _WORD.findall(text.lower().replace(" mod ", " remainder "))
        if word not in _EMPTY
    )
    return {re.sub(r"(?<=...)(?:ings?|ed|es|e|s)\Z", "", word)[:5] for word in words}


def _is_of_angles(sentence: str) -> bool:
    return "°" in sentence or "degree" in sentence


def _in_every_spelling(value: Value) -> re.Pattern[str]:
    """A pattern that any sentence with the value has, in whatever notation."""
    if value.kind != "number":
        # Exponents and indexes are left out, since they may be set in other characters.
        digits = re.findall(r"(?<![\w^.])[0-9]+", value.canonical)
        sign = "/|frac" if "/" in value.canonical else r"\+" if "+" in value.canonical else ""
        return re.compile(max(digits, key=len)[-3:] if digits else sign)
    if "/" in value.canonical:
        top, bottom = value.canonical.split("/")
        # As a decimal it has its leading digits, which a point may divide.
        leading = f"{abs(Decimal(top) / Decimal(bottom)):.12e}"[:3].rstrip("0").rstrip(".")
        return re.compile(leading.replace(".", r"[.,]?") + r"|/ ?\d|frac")
    last = value.canonical.lstrip("-")[-3:]
    return re.compile(rf"{last}|\de|10[\^⁰-⁹²³¹]" if last == "000" else last)


def _occurrences(text: str, value: Value) -> list[re.Match[str]]:
    if value.kind == "number":
        wanted = Fraction(value.canonical)
        return [match for match in NUMERAL.finditer(text) if amount(match[0]) == wanted]
    loose = r"[ *_()]*".join(map(re.escape, re.sub(r"[()]", "", value.canonical)))
    return [
        match
        for match in re.finditer(rf"(?<![\w/^√])\(*{loose}\)*", text, re.I)
        if skeleton(match[0]).strip("()") == value.canonical.strip("()")
    ]


def is_arrived_at(number: re.Match[str]) -> bool:
    """Whether a match of `NUMERAL` is a result, of the whole sentence or of one of its clauses."""
    before, after = _around(number)
    return bool(_LEADS_TO.search(before[-60:])) and not _is_operand_or_supposed(before, after)


def _is_operand_or_supposed(before: str, after: str) -> bool:
    is_operand = _OPERATES.match(after) or _IS_OPERAND.search(before[-30:])
    return bool(is_operand or _SUPPOSES.search(before))


def _around(match: re.Match[str]) -> tuple[str, str]:
    return match.string[max(match.start() - 200, 0) : match.start()], match.string[match.end() :]


def _end_of_result(text: str, value: Value, is_closing: bool) -> int | None:
    """Where the sentence arrives at the value, unless it denies it or calculates on."""
    for match in _occurrences(text, value):
        before, after = _around(match)
        # A sentence that goes on to another equation has that one's result.
        if "=" in after or _is_operand_or_supposed(before, after):
            continue
        concludes = _CONCLUDES.match(text) and not NUMERAL.search(after)
        if not _QUOTES_OPTION.search(before) and (
            is_closing or concludes or _LEADS_TO.search(before[-60:])
        ):
            return match.end()
    return None
