import pytest

from rg_local.behaviours.repetition import measure_wording, wait_rate
from rg_local.traces.record import Trace
from rg_local.traces.units import split_units

SAID = "The two circles touch at one point, so the distance of their centres is 13."


def trace_of(reasoning, question=""):
    spans, _ = split_units(reasoning)
    return Trace(
        id="a", problem_id="p", model="m", question=question, reasoning=reasoning, unit_spans=spans
    )


@pytest.mark.parametrize(
    ("reasoning", "expected"),
    [
        ("\n\n".join([SAID] * 12), 11 / 12),
        (f"{SAID} {SAID.replace('The two', 'Again, the two')}", 0.52),
        (" ".join(f"For n = {n}, the sum is {n * n + 7}." for n in range(20, 40)), 0),
        ("and so on " * 2000, 0.97),
    ],
    ids=["word for word", "nearly", "new numbers are new work", "a loop with no full stop"],
)
def test_the_repeated_share(reasoning, expected):
    assert measure_wording(trace_of(reasoning)).repeated_share == pytest.approx(expected, abs=0.02)


def test_the_first_saying_is_no_repeat_and_neighbours_merge():
    text = " ".join([SAID] * 3)
    assert measure_wording(trace_of(text)).repeated == [(len(SAID) + 1, len(text))]


def test_the_wait_rate_counts_whole_words():
    assert wait_rate("Wait, the waiter may be late. Hmm") == pytest.approx(1000 * 2 / 9)
