"""The numbers that a trace writes, and which of them its answer was calculated from."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from rg_local.answers.notation import NUMERAL, amount, typed
from rg_local.answers.reached import is_arrived_at
from rg_local.traces.sentences import sentence_texts, split_sentences

LARGEST = Fraction(10) ** 100
LOOK_BACK = 2
"""A result that stands alone in its sentence was calculated in one of so many sentences before."""


@dataclass(frozen=True)
class WrittenNumber:
    """One place where a number is written."""

    value: Fraction
    """Only a result or a bare answer has a sign, since a minus is as often a subtraction."""
    written: str
    sentence: int
    is_result: bool

    @property
    def is_common(self) -> bool:
        """Whether it is so small that a long trace may well write it for another reason."""
        return abs(self.value.numerator) < 30 and self.value.denominator < 5

    @property
    def digits(self) -> float:
        """The significant digits of a decimal. Any other number is exact."""
        is_decimal = re.fullmatch(r"-?[\d,]+\.\d+", self.written)
        return len(re.sub(r"\D", "", self.written).lstrip("0")) if is_decimal else math.inf

    def is_rounding_of(self, other: "WrittenNumber") -> bool:
        """Whether this decimal stands for the other number. 1.06 is too coarse for 1.06066."""
        needed = 3 if other.digits == math.inf else max(3, min(5, other.digits - 1))
        if not needed <= self.digits < math.inf:
            return False
        return abs(self.value - other.value) < Fraction(
            1, 10 ** len(self.written.partition(".")[2])
        )


def written_numbers(sentences: Iterable[str]) -> Iterator[WrittenNumber]:
    """Yield every number of some sentences, in order."""
    for place, sentence in enumerate(sentences):
        if re.search(r"\d", sentence):
            for match in NUMERAL.finditer(typed(sentence)):
                is_result = is_arrived_at(match)
                written = match[0] if is_result or not match.start() else match[0].lstrip("-")
                if (value := amount(written)) is not None and abs(value) < LARGEST:
                    # "5040 / 60" is a division that is still to be done.
                    written = str(value) if "/" in written else written
                    yield WrittenNumber(value, written, place, is_result)


class NumberSet:
    """Numbers in which one is found also if it is rounded, or if they are."""

    def __init__(self, numbers: Iterable[WrittenNumber]) -> None:
        self._first: dict[Fraction, WrittenNumber] = {}
        for number in numbers:
            self._first.setdefault(number.value, number)
        self._inexact = sorted(value for value in self._first if value.denominator > 1)

    def find(self, wanted: WrittenNumber) -> WrittenNumber | None:
        """The first place of a number that equals this one, or else of one that rounds to it."""
        if wanted.value in self._first or wanted.value.denominator == 1:
            return self._first.get(wanted.value)
        reach = abs(wanted.value) / 100
        low = bisect_left(self._inexact, wanted.value - reach)
        for value in self._inexact[low : bisect_right(self._inexact, wanted.value + reach)]:
            own = self._first[value]
            if own.is_rounding_of(wanted) or wanted.is_rounding_of(own):
                return own
        return None


class Calculation:
    """The numbers of one trace's reasoning."""

    def __init__(self, text: str) -> None:
        self.spans, self.sentences = split_sentences(text), sentence_texts(text)
        self.numbers = list(written_numbers(self.sentences))
        self._places = [number.sentence for number in self.numbers]
        self._results = NumberSet(number for number in self.numbers if number.is_result)
        self._rare = NumberSet(number for number in self.numbers if not number.is_common)

    def reaches(self, number: WrittenNumber) -> WrittenNumber | None:
        """Where the trace first has a number. A common number counts only as a result."""
        return self._rare.find(number) or self._results.find(number)

    def sentence_at(self, offset: int) -> int:
        """The index of the sentence that holds a character, or of the last one before it."""
        return max(bisect_right(self.spans, offset, key=lambda span: span[0]) - 1, 0)

    def behind(
        self, answer: str, sentence: int, wanted: Callable[[WrittenNumber], bool]
    ) -> list[WrittenNumber]:
        """Go back from an answer, from each result to the wanted numbers that it was made of.

        `sentence` is where the answer is reached. Returns the wanted numbers, in the text's order.
        """
        numbers = list(written_numbers([answer]))
        in_answer = NumberSet(numbers)
        pending = [one for one in self._in_sentences(sentence, sentence) if in_answer.find(one)]
        pending += filter(None, (self._rare.find(one) for one in numbers))
        found, followed = set(pending), set[int]()
        while pending:
            # Each sentence is followed once, since one may list a thousand numbers.
            if (result := pending.pop()).sentence not in followed:
                followed.add(result.sentence)
                pending += (sources := self._sources(result, wanted))
                found.update(sources)

        def order(one: WrittenNumber) -> tuple[int, bool, bool, Fraction]:
            """Within a sentence, the answer or another result says more than an operand."""
            return one.sentence, not in_answer.find(one), not one.is_result, one.value

        return sorted(filter(wanted, found), key=order)

    def _in_sentences(self, first: int, last: int) -> list[WrittenNumber]:
        return self.numbers[bisect_left(self._places, first) : bisect_right(self._places, last)]

    def _sources(
        self, result: WrittenNumber, wanted: Callable[[WrittenNumber], bool]
    ) -> list[WrittenNumber]:
        for back in range(LOOK_BACK + 1):
            near = self._in_sentences(result.sentence - back, result.sentence)
            operands = [one for one in near if one.value != result.value]
            # What is subtracted here may have been worked out as a negative number.
            either_sign = (*operands, *(replace(one, value=-one.value) for one in operands))
            origins = (self.reaches(one) for one in either_sign if wanted(one))
            if sources := [one for one in origins if one and one.sentence <= result.sentence]:
                return sources
            if len(operands) > 1:
                break  # This is its calculation, and all that went into it is common ground.
        return []
