"""What a unit's wording says about its role. The cues are English."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_CUES = {
    "formula": r"\A\s*(\\\[|\$\$|\\begin|[^a-z\n]{0,3}[^\s]{0,12}\s*[=≈])",
    "item": r"\A\s*(\\?[-*•]|\d+[.)])\s",
    "leads_in": r"[:,]\s*\Z",
    "concludes": r"\A\W*(so|thus|therefore|hence|then|this means|that means|which)\b",
    "moves_on": r"\A\W*(now|next|first|alright|okay|let|to (find|do|solve|compute)|i need|we need)",
    "adds": r"\A\W*(also|and|similarly|additionally|moreover|for)\b",
    "objects": r"\A\W*(wait|but|however|hmm|actually|hold on|no\b)",
    "switches": r"\balternatively\b|\b(another|different) (way|approach|method|angle|thought)"
    r"|\bdifferently\b|\binstead\b",
    "checks": r"\b(check|verif|confirm|make sure|consistent|matches)",
    "faults": r"\b(mistake|wrong|incorrect|error|contradict|conflict|discrepan|invalid|can't be"
    r"|(not|n't) (be )?(right|correct|match|work|make sense|possible|help|apply))",
    "doubts": r"\b(not sure|unsure|confus|stuck|complicated|messy|uncertain|perhaps|maybe)",
    "refers_back": r"\b(earlier|previous|before|above|initial|original|recall|same|again)",
    "uses": r"\b(plug|substitut|using|from (the|equation)|we have|i have|combin)",
    "answers": r"\b(answer|boxed|conclusion|in summary)",
}
_PATTERNS = {name: re.compile(pattern, re.I) for name, pattern in _CUES.items()}


def unit_cues(units: Sequence[str]) -> dict[str, Floats]:
    """For each cue, one value a unit."""
    cues = {
        name: np.array([bool(pattern.search(unit)) for unit in units], dtype=np.float64)
        for name, pattern in _PATTERNS.items()
    }
    cues["lower_case"] = np.array([unit.lstrip()[0].islower() for unit in units], dtype=np.float64)
    cues["equation"] = np.array(["=" in unit or "≈" in unit for unit in units], dtype=np.float64)
    cues["length"] = np.log([min(len(unit), 1000) / 100 for unit in units])
    return cues
