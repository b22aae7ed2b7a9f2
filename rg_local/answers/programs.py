"""Recognises a trace whose answer is a program."""

import re

_ASKS_FOR_CODE = re.compile(
    r"\b(?:write|implement|complete|fix|debug|refactor) (?:[\w+#-]+ ){0,4}"
    r"(?:program|script|code|(?:python|java\w*|c\+\+|rust|sql) \w+)\b"
    r"|\b(?:write an?|implement (?:an?|the)|complete the following) (?:function|method|class)\b"
    r"(?! (?:rule|for|of|[a-z]\(x\)))"
    r"|\b(?:sample|standard) input\b|\bstdin\b|\bclass Solution\b|^\W*input\W*$",
    re.I | re.M,
)
_FENCED = re.compile(r"^ *```.*\n((?s:.*?))(?:```|\Z)", re.M)
_PROGRAM = re.compile(
    r"^\s*(?:def |class \w|import \w|from \w+ import|#include|fn |func |function |public |SELECT )"
    r"|\binput\(\)",
    re.M,
)


def answers_with_code(question: str, reply: str) -> bool:
    """Whether the task is to write a program, and not to find a value with the help of one."""
    if "\\boxed" in reply or "\\boxed" in question:
        return False
    if _ASKS_FOR_CODE.search(question):
        return True
    has_program = any(_PROGRAM.search(block) for block in _FENCED.findall(reply))
    return has_program and not re.search(r"(?i)\banswer\W*(?:is\b|:|\])", _FENCED.sub("", reply))
