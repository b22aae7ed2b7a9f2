"""Decides where each trace's thinking can be cut, or why it must stay whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from rg_local.answers.conclusions import concluding_units
from rg_local.behaviours.repetition import count_tokens
from rg_local.probes.forcing import position_of
from rg_local.probes.records import Probes
from rg_local.results.result import Result
from rg_local.results.run import Run
from rg_local.traces.record import Trace

SUMMING_UP = 40
"""A paragraph of up to this many tokens that gives the answer again belongs to the one before."""
ROUNDING = 1e-4
"""An input's probes have rounded positions."""


@dataclass(frozen=True)
class Cut:
    """Where one trace may be cut."""

    trace_key: str
    places: Sequence[int] = ()
    """Numbers of units to keep, in rising order. The first is used."""
    why_whole: str = ""
    """The reason, if there is no place."""

    def confirmed(self, probed: Probes | None) -> "Cut":
        """Keep the places at which the target holds the reply's answer.

        `probed` has a probe for each of the first places, and then one at the trace's end.
        """
        if probed is None:
            return Cut(self.trace_key, why_whole="no target was given for them, or it failed")
        *at_places, last = probed.probes
        places = [
            place
            for place, probe in zip(self.places, at_places, strict=False)
            # A reply that marks no answer has its whole thinking's forced answer stand for it.
            if probe.is_held
            and (probe.same_as == last.same_as if probe.is_final is None else probe.is_final)
        ]
        return Cut(self.trace_key, places, "" if places else "the target confirmed no cut")


def find_cuts(run: Run, positions: Sequence[int], keep_checking: int) -> Mapping[int, Cut]:
    """The cut of the trace at each position."""
    each = zip(positions, run.at_positions(positions), run.originals(positions), strict=True)
    return {at: cut_of(trace, result, keep_checking) for at, result, (trace, _, _) in each}


def cut_of(trace: Trace, result: Result, keep_checking: int) -> Cut:
    """Find the places at which a trace has stated its answer, and by any probes has settled."""

    def whole(reason: str) -> Cut:
        return Cut(trace.key, why_whole=reason)

    if trace.truncated or trace.parts != "separate" or not (trace.units and trace.answer):
        return whole("they lack a thinking that is followed by a reply")
    if result.english is False:
        return whole("they are not in English")
    if result.history is None:
        return whole("their answers are not analysed yet (run analyze again)")
    if not (places := concluding_units(trace, result.history)):
        return whole("no paragraph clearly ends with the reply's answer")

    if probes := result.probes:
        settled = probes.settled_position
        if settled is None or probes.probes[-1].is_final is False:
            return whole("their probes do not settle on the reply's answer")
        places = [n for n in places if position_of(trace, n) >= settled - ROUNDING]
        if not places:
            return whole("no paragraph ends with the answer after their probes have settled")

    sizes = list(map(count_tokens, trace.units))
    tokens = [0, *accumulate(sizes)]
    places = [n for n in places if tokens[n] - tokens[places[0]] >= keep_checking]
    summed_up = {n - 1 for n in places if sizes[n - 1] <= SUMMING_UP}
    places = [n for n in places if n < len(sizes) and n not in summed_up]
    return Cut(trace.key, places) if places else whole("they end soon after their answer")
