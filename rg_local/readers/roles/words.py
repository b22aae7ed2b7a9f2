"""The words that fields' names are made of, by what they say about a field."""

import re
from functools import lru_cache


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


QUESTION = _words("question problem prompt query instruction input")
MAYBE_QUESTION = _words("task user statement q stem puzzle exercise request")
THINKING = _words(
    "reasoning thinking think thought cot trace trajectory scratchpad monologue deliberation"
)
MAYBE_THINKING = _words("rationale explanation analysis reason working step")
OUTPUT = _words(
    "response resp output completion generation generated gen reply prediction predict predicted "
    "pred attempt rollout continuation assistant"
)
MAYBE_OUTPUT = _words("text content raw message conversation result")
ANSWER = _words("answer ans solution")
OWN = _words(
    "model llm lm ai student teacher own extracted extract parsed submitted selected chosen guess "
    "voted majority"
)
"""These mark an answer as the model's own, as the words of OUTPUT do."""
GOLD = _words(
    "gold golden gt gtruth groundtruth ground truth target reference expected true correct"
)
MAYBE_GOLD = _words("ref right oracle canonical official standard actual")
PART_OF_AN_ANSWER = _words("letter option choice value index idx key label number num text final")
OPTIONS = _words("option choice alternative")
VERDICT = _words("correct correctness right")
MAYBE_VERDICT = _words(
    "graded grade passed pass match matched em acc accuracy accurate solved verdict judgement "
    "judgment outcome resolved"
)
GRADER = _words(
    "judge judgement judgment grader grade critic critique verifier review feedback evaluation "
    "evaluator eval rubric reward"
)
MATERIAL = _words(
    "context passage doc document article story table hint test image explanation rationale note"
)
"""These name something that a data set gives with the question."""
ABOUT = _words(
    "token length len count time latency cost id uuid type kind effort budget mode style format "
    "template system path dir file url hash signature score prob logprob confidence ratio rate "
    "title source name version category level difficulty subject topic language lang status error "
    "config setting param summary schema method tag"
)
"""These make a field a fact about a text, as in `reasoning_tokens`, and not the text itself."""

_SINGULARS = {"trajectories": "trajectory", "replies": "reply", "queries": "query", "gts": "gt"}
_CHINESE = {"问题": "question", "题目": "question", "选项": "option", "思考": "thinking"}
_CHINESE |= {"推理": "reasoning", "回答": "response", "输出": "output"}
_CHINESE |= {"标准": "gold", "答案": "answer"}


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """Split a name into singular, lower-case words: `modelAnswers` gives model and answer."""
    for word, english in _CHINESE.items():
        name = name.replace(word, f" {english} ")
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name.replace("CoT", "Cot"))
    return tuple(map(_singular, map(str.lower, parts)))


def _singular(word: str) -> str:
    is_plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return _SINGULARS.get(word, word[:-1] if is_plural or word == "ids" else word)


def is_role_name(name: str) -> bool:
    """Whether a name's words say that it holds a question, an output or a gold answer."""
    words = set(words_of(name))
    is_short = len(words) <= 4 and len(name) <= 40 and not re.search(r"[.?!:]\s|[?!]|\n", name)
    return is_short and not words & ABOUT and bool(words & (QUESTION | THINKING | OUTPUT | ANSWER))
