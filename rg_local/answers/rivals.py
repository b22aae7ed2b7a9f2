"""Finds numbers that compete with the final answer, though they are never called the answer.

The gold plays no part, so a right trace and a wrong one are searched alike.
"""

import re
from collections.abc import Iterator
from fractions import Fraction

from rg_local.answers.normalize import Value
from rg_local.answers.notation import NUMERAL, amount
from rg_local.answers.reached import ResultFinder
from rg_local.answers.suppositions import Mention

_DISAGREES = re.compile(
    r"\b(?:discrepancy|conflict\w*|contradict\w*|different (?:result|answer)s?"
    r"|which (?:one )?is (?:it|correct|right))\b"
    r"|\b(?:but|wait),? (?:earlier|previously|before)\b|\b(?:earlier|previously)\b.{0,120}\bnow\b",
    re.I,
)


def rivals(finder: ResultFinder, final: Value, first: int) -> Iterator[Mention]:
    """Yield where a number is reached that is then set against the final answer.

    As in "I get two different results: 6.07 vs 6.17". `first` is the sentence that first reaches
    the final answer.
    """
    wanted = Fraction(final.canonical)
    for place in range(first, len(finder.sentences)):
        if not _DISAGREES.search(finder.sentences[place]):
            continue
        written = {amount(text): text for text in NUMERAL.findall(finder.typed(place))}
        if len(written) != 2 or wanted not in written:
            continue
        [other] = written.keys() - {wanted}
        if other and could_replace(other, wanted, 2) and not finder.is_given(other):
            reached = finder.results(Value.of_number(other, written[other]))
            before = [one for one in reached if one.is_firm and one.place < place]
            yield from [one for one in before if not finder.recalls(one.place)][-1:]


def could_replace(other: Fraction, answer: Fraction, factor: float) -> bool:
    """Whether a number is within this factor of the answer, and no rounding of it or to it.

    A number of another size is more often an operand than a second result.
    """
    is_rounding = any(
        round(other, digits) == answer or round(answer, digits) == other for digits in range(7)
    )
    return answer != 0 and 1 / factor < other / answer < factor and not is_rounding
