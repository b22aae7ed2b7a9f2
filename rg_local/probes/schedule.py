"""Where a trace is probed. A pure function."""

from collections.abc import Sequence


def schedule(tokens: Sequence[int], step_starts: Sequence[int], every: int) -> dict[int, bool]:
    """The numbers of units after which to probe, in order, each with whether a rule may stop there.

    `tokens[n]` is the length of the first n units. A stopping rule may use the first paragraph end
    after every so many tokens, and the very end, since it could find those while the model writes.
    It may not use a step's end, because the steps are drawn with the whole trace in view.
    """
    units = len(tokens) - 1
    regular = (n for n in range(1, units) if tokens[n] // every > tokens[n - 1] // every)
    places = dict.fromkeys([0, *step_starts], False) | dict.fromkeys([*regular, units], True)
    return dict(sorted(places.items()))
