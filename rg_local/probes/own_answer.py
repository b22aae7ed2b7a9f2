"""The control on a target: at the very end of a trace, a probe should repeat the model's answer."""

from collections.abc import Iterable

USUAL_RATE = 0.7
"""The right target and prompt repeat the answer at least this often."""
LEVEL = 0.001
"""Low, since the count is tested again after every trace."""


def count_repeats(last_probes: Iterable[bool | None]) -> tuple[int, int]:
    """Of the last probes' `is_final`: how many repeat the answer, and how many can be compared."""
    known = [repeats for repeats in last_probes if repeats is not None]
    return sum(known), len(known)


def is_too_rare(repeated: int, compared: int) -> bool:
    """Whether under half repeat the answer, and chance cannot explain that."""
    from scipy.special import bdtr

    return 2 * repeated < compared and bool(bdtr(repeated, compared, USUAL_RATE) < LEVEL)


def describe_repeats(repeated: int, compared: int) -> str:
    """The outcome of the control, as a sentence."""
    if not compared:
        return "No trace ends with a short answer, so the last probes could not be checked."
    text = f"The last probe repeats the model's own answer in {repeated} of {compared} traces."
    if repeated < USUAL_RATE * compared:
        text += " That is rare: the target or the prompt may not be the one that wrote them."
    return text
