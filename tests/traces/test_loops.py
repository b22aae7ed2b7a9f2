import pytest

from rg_local.config.settings import ReadSettings
from rg_local.readers.read import read_traces
from rg_local.readers.read_log import ReadLog
from rg_local.traces.loops import ends_in_loop
from tests.support.paths import real_data

ROUND = "Wait, perhaps I should check the sum again. It is 12, but that cannot be right.\n\n"
LONG_ROUND = "".join(
    f"Case {n} fails for the very same reason as the one before it did. " for n in range(40)
)


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("Let us see. " + ROUND * 5, True),
        ("Let us see. " + ROUND * 5 + ROUND[:31], True),
        ("So. " + LONG_ROUND * 3, True),
        ("So " + "no " * 200, True),
        (LONG_ROUND * 2, False),
        (ROUND * 9 + "No, it is right after all: 12.", False),
        ("A long story. " * 3 + LONG_ROUND + "It is 0." + "3" * 80, False),
        ("", False),
    ],
)
def test_loops(text, loops):
    assert ends_in_loop(text) is loops


def test_no_finished_real_trace_is_taken_for_a_loop():
    traces = list(read_traces(str(real_data("traces")), ReadSettings(), ReadLog()))
    assert len(traces) > 1200
    assert [trace.name for trace in traces if trace.looping and trace.answer] == []
