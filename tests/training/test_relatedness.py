import random

import numpy as np

from rg_local.judges.foreign_steps import splice
from rg_local.judges.learned.terms import index_terms
from rg_local.training.relatedness import fit
from tests.support.reading import trace_of


def made_up(problem):
    """Each problem has words of its own, among those that all use."""
    chance = random.Random(problem)
    own = ["".join(chance.choices("bcdfghjklm", k=6)) for _ in range(12)]
    units = [" ".join(["so we take the", *chance.sample(own, 5)]) for _ in range(16)]
    return trace_of({"question": f"Problem {problem}", "reasoning": "\n\n".join(units)})


def test_it_learns_with_no_labels_which_step_is_foreign():
    fitted = fit({name: [made_up(f"{name}{n}") for n in range(40)] for name in "ab"})
    assert fitted.common_terms["words"] == dict.fromkeys(["so", "take", "the", "we"], 0)
    for spliced in splice([(made_up(n), None) for n in range(3)], 3):
        starts = spliced.clustering.starts
        sources, targets = np.triu_indices(len(starts), 1)
        terms = index_terms("", spliced.trace.units)
        related, _ = fitted.of_pairs(terms, starts, sources, targets)
        is_foreign = (sources == spliced.foreign) | (targets == spliced.foreign)
        assert related[is_foreign].max() < 0.4 < related[~is_foreign].min()
