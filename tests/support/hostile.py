"""A run whose every text tries to be something else."""

import json

from tests.support.scripted import kind_of, planted

MARKUP = '</script><img src=x onerror="document.title=1"><!-- &amp; ]]>'
TITLE = "=1+1 </script><b>x</b> &amp; $x^$"
LATEX = r"\(\href{javascript:alert(1)}{x}\) \(\text{<img src=x>}\) \(\style{color:red}{y}\)"
ID = '../=SUM(1) "a" #&\\N ' + MARKUP


def hostile_run(engine, analyze):
    async def titles(requests):
        return (
            json.dumps({"title": TITLE}, separators=(",", ":"))
            if kind_of(requests[0].regex) == "title"
            else None
        )

    engine.intercept = titles
    row = planted(id=ID, question=MARKUP, model=f"@{MARKUP}", condition="-2\x1b[2J", note="=A1")
    row["reasoning"] += f" {MARKUP} {LATEX} \x1b[31m \x00 \U0001f600"
    return analyze([row, {"id": "empty", "reasoning": ""}])
