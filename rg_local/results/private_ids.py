"""Finds the ids that would give a question away, for outputs that must hold no text."""

import re

from rg_local.util.records import digest

ID_FIELDS = ("id", "source_id", "problem_id")

_WORD = re.compile(r"[^\W_]+")


def is_text(name: str | None, question: str) -> bool:
    """Whether an id is a sentence, or is made of the question's words."""
    if not name:
        return False
    words = _WORD.findall(name.lower())
    asked = _WORD.findall(question.lower()) if len(words) > 1 else []  # One word quotes nothing.
    is_sentence = len(name.split()) > 3 or re.search(r"[?\uff1f]|[\u3040-\ud7af]{6}", name)
    is_question = len(asked) > 1 and words[: len(asked)] == asked
    said = f" {' '.join(asked)} "
    quotes = any(f" {' '.join(words[at : at + 4])} " in said for at in range(len(words) - 3))
    return bool(is_sentence or is_question or quotes)


def hashed(name: str) -> str:
    """Stand in for an id. Equal ids stay equal, so that rows can still be grouped."""
    return digest(name)[:12]
