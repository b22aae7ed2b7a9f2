"""Scores behaviour labels against labelled sentences, beside a keyword baseline."""

import re
from collections.abc import Sequence

import numpy as np

from rg_local.behaviours.records import LABELS, Behaviours, Label
from rg_local.calibration.labels import Labelled
from rg_local.calibration.measures import Pooled
from rg_local.statistics.wording import interval
from rg_local.traces.units import offsets_in_reasoning
from rg_local.util.records import Estimate, Printed

_KEYWORDS: dict[Label, str] = {
    "verify": r"check|verif|confirm|make sure|correct|answer|\byes\b|same result",
    "explore": r"maybe|perhaps|alternatively|another way|what if|\?",
    "read": r"the (problem|question)|given|asks|asking|options are",
    "monitor": r"\A\W*(hmm|wait|okay|let me (think|see))\W*\Z",
    "plan": r"let me|let's|i need to|i'll|first,|next,",
    "implement": r"=|\d\s*[-+*/]\s*\d|times|plus|minus|divided",
}
"""The first that matches decides, as in the ten lines that a researcher would write."""


class BehaviourScore(Printed):
    """How well the sentences' behaviours agree with the labels."""

    labeller: str
    traces: int
    sentences: int
    accuracy: Estimate
    baselines: dict[str, Estimate]
    confusion: dict[str, dict[str, int]]
    """For each true label, how often each label was given."""

    def __str__(self) -> str:
        from tabulate import tabulate

        rows = [["Labelled as", *LABELS, "Recall"]]
        for true, given in self.confusion.items():
            total = sum(given.values())
            recall = f"{given[true] / total:.2f}" if total else "-"
            rows.append([true, *map(str, given.values()), recall])
        table = tabulate(
            rows, tablefmt="plain", stralign="right", colalign=["left"], disable_numparse=True
        )
        baselines = ", ".join(f"{name} {score.value:.3f}" for name, score in self.baselines.items())
        return (
            f"Behaviours ({self.labeller}), on {self.sentences} sentences of {self.traces} traces: "
            f"accuracy {interval(self.accuracy)}. Baselines: {baselines}.\n{table}"
        )


def by_keywords(sentence: str) -> Label:
    """The baseline's label for a sentence."""
    matching = (label for label, words in _KEYWORDS.items() if re.search(words, sentence.lower()))
    return next(matching, "analyze")


def score_behaviours(found: Sequence[tuple[Labelled, Behaviours]], labeller: str) -> BehaviourScore:
    """Give each labelled sentence the label that most of it got, however we split the text."""
    confusion = np.zeros((len(LABELS), len(LABELS)), dtype=int)
    ours, keywords, counts = [], [], []
    for labelled, behaviours in found:
        spans = {
            side: offsets_in_reasoning(getattr(behaviours, side), labelled.trace.unit_spans)
            for side in ("starts", "ends")
        }
        cuts = [offset for span in labelled.behaviours for offset in (span.start, span.end)]
        given = behaviours.model_copy(update=spans).kinds(cuts)[::2]
        own = np.zeros_like(confusion)
        for sentence, label in zip(labelled.behaviours, given, strict=True):
            own[LABELS.index(sentence.label), LABELS.index(label)] += 1
        confusion += own
        counts.append(own.sum(axis=1))
        ours.append((own.trace(), own.sum()))
        texts = ((s.label, labelled.trace.reasoning[s.start : s.end]) for s in labelled.behaviours)
        keywords.append((sum(true == by_keywords(text) for true, text in texts), own.sum()))
    commonest = confusion.sum(axis=1).argmax()
    return BehaviourScore(
        labeller=labeller,
        traces=len(found),
        sentences=confusion.sum(),
        accuracy=Pooled.of(ours).estimate(),
        baselines={
            "keywords": Pooled.of(keywords).estimate(),
            "commonest label": Pooled.of(
                [(own[commonest], own.sum()) for own in counts]
            ).estimate(),
        },
        confusion={
            true: dict(zip(LABELS, row, strict=True))
            for true, row in zip(LABELS, confusion.tolist(), strict=True)
        },
    )
