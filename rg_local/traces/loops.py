"""Tells whether an output ends in a loop. A pure function over text."""

REPEATS = 3
SHORTEST = 300
"""The fewest characters that count as a loop. Less may be a decimal, a matrix or a ruled line."""
PROBE = 60
TRIED_PERIODS = 200


def ends_in_loop(text: str) -> bool:
    """Whether the text ends with one passage three times over, word for word.

    The last repetition may break off anywhere. A model that repeats itself and then moves on has
    not looped.
    """
    text = text.rstrip()
    if len(text) < SHORTEST:
        return False
    # If the ending has a period, the last few words also stand one period earlier.
    probe, end = text[-PROBE:], len(text) - 1
    for _ in range(TRIED_PERIODS):
        if (start := text.rfind(probe, 0, end)) < 0:
            break
        period = len(text) - PROBE - start
        span = max(REPEATS * period, SHORTEST)
        if span > len(text):
            break
        if text[-span:-period] == text[period - span :]:
            return True
        end = start + PROBE - 1
    return False
