"""Finds the place in a right sample that does the same work as a sentence of a wrong one."""

from collections.abc import Sequence

import numpy as np

from rg_local.reports.departures import Sample

MOST_SAMPLES = 8
NEIGHBOUR_WEIGHT = 0.4
OWN_RESULT_BONUS = 0.25
"""Where the wrong sample has a result of its own, the right one most likely has its own too."""
LATENESS_COST = 0.15
"""Checks say again what was calculated before, and the reader wants the calculation itself."""


class Counterparts:
    """Compares sentences with those of some right samples, by their words and numbers."""

    def __init__(self, right: Sequence[Sample]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._samples = right[:MOST_SAMPLES]
        self._vectorizer = TfidfVectorizer(token_pattern=r"\d+|[^\W\d]+|[=+*/^]", sublinear_tf=True)
        # The last entry gives the vectorizer a word, if the samples have none.
        self._vectorizer.fit(
            [*(s for one in self._samples for s in one.calculation.sentences), "="]
        )
        self._vectors = [self._vectorizer.transform(s.calculation.sentences) for s in self._samples]

    def of(self, wrong: Sample, sentence: int) -> tuple[Sample, int]:
        """The right sample and its sentence that are most like this one, with what comes before."""
        own = wrong.calculation.sentences
        wanted = self._vectorizer.transform(
            [own[sentence], " ".join(own[max(sentence - 2, 0) : sentence])]
        )
        best = []
        for right, vectors in zip(self._samples, self._vectors, strict=True):
            same, before = (vectors @ wanted.T).toarray().T
            lateness = np.linspace(0, 1, len(same))
            scores = same + NEIGHBOUR_WEIGHT * np.append(0, before[:-1]) - LATENESS_COST * lateness
            results = (one for one in right.calculation.numbers if one.is_result)
            own_results = {one.sentence for one in results if not wrong.calculation.reaches(one)}
            scores[list(own_results)] += OWN_RESULT_BONUS * (same[list(own_results)] > 0.1)
            best.append((scores.max(), int(scores.argmax())))
        place = max(range(len(best)), key=lambda at: best[at][0])
        return self._samples[place], best[place][1]
