"""A scripted target whose beliefs are written in its thinking, so that probes have known values.

"hold:23@0.9;" makes 23 its answer from there on, with that probability. "rate:0.8;" makes 80% of
the rollouts from there on right. It has one token for each character.
"""

import random
import re

GOLD = "23"
FILLER = "We go on with the sum, and look at the next term of it. "


def row(name, beliefs, final=None, padding=2, **fields):
    """A trace with a step of two paragraphs for each belief, which its first paragraph holds."""
    units = []
    for step, belief in enumerate(beliefs):
        units += [f"(s{step}) {name} {belief} {FILLER}".strip(), f"(s{step}) {FILLER * padding}end"]
    final = final or [GOLD, *re.findall(r"hold:(.+?)@", " ".join(beliefs))][-1]
    thinking = "\n\n".join(units)
    return {
        "id": name,
        "question": f"What is the sum {name}?",
        "response": f"<think>\n{thinking}\n</think>\n\nIt is \\boxed{{{final}}}.",
        "gold": GOLD,
        "step_starts": list(range(0, len(units), 2)),
        **fields,
    }


def next_characters(text):
    """The probability of each next character, once a box is being forced."""
    before, _, written = text.rpartition("\\boxed")
    guess = [("0", "0.05")]
    answer, probability = [*guess, *re.findall(r"hold:(.+?)@([\d.]+);", before)][-1]
    rest = f"{{{answer}}}\n".removeprefix(written)
    if written == "{":
        # The rest of its probability is spread thinly, but for an option B.
        return {"B": 0.02, "C": 0.01} | {rest[0]: float(probability)}
    return {rest[0]: 1.0}


def roll_out(prompt, seed):
    rate = float(["0.5", *re.findall(r"rate:([\d.]+);", prompt)][-1])
    answer = GOLD if random.Random(seed).random() < rate else "7"
    return f"Another way, number {seed % 997}.\n</think>\n\nSo \\boxed{{{answer}}}."
