"""What a unit's wording says about its role. The cues are English, and none is learned."""

import re
from collections.abc import Sequence

import numpy as np

from rg_local.judges.learned.arrays import Columns
from rg_local.traces.sentences import HEADING

_OPENINGS = {
    "formula": r"\\\[|\$\$|\\begin|[^a-z\n]{0,3}\S{0,12}\s*[=≈]",
    "item": r"(\\?[-*•]|\d+[.)])\s",
    "heading": r"#|(step|case) \d",
    "rule": r"[-*_=]{3,}\Z",
    "table": r"\|",
    "so": r"\W*(so|then|which)\b",
    "concludes": r"\W*(thus|therefore|hence|th(is|at) (means|gives|implies|shows|simplifies))\b",
    "sums_up": r"\W*(in (conclusion|summary)|overall|ultimately|putting|after|weighing|finally)",
    "begins": r"\W*(first|alright|okay|ok\b|we need|i need|we are|the (problem|user|question))",
    "moves_on": r"\W*(now|next|second|third|moving)",
    "proposes": r"\W*(let|to [a-z]+|i('ll| will| should| can)|we('ll| can))\b",
    "adds": r"\W*(also|and|similarly|additionally|moreover|another|furthermore|likewise)\b",
    "takes_case": r"\W*(for|if|when|suppose|assum)",
    "gives_reason": r"\W*(since|because|given|from|using|as|where|recall|note)\b",
    "operates": r"\W*([a-z]+ing|compute|simplify|multiply|divide|subtract|add|expand|solve)\b",
    "points_back": r"\W*(this|that|these|it|here|which)\b",
    "waits": r"\W*((but|oh|hmm+|no)\W+)?(wait|hold on|hang on|actually|oops)",
    "objects": r"\W*(but|however|yet|although|on the (other|flip))\b",
    "hesitates": r"\W*(hmm|maybe|perhaps|i think|i'm)",
    "denies": r"\W*((but|oh|hmm+|wait|actually|hold on)\W+)*(no[,.!:]|nope|oops|correction)",
    "alternative": r"\W*((but|wait|or)\W+)?(alternative|instead|another (way|approach|idea))",
}

_CONTENTS = {
    "switches": r"alternative|(another|different|better|other|simpler|smarter) "
    r"(way|approach|method|angle|thought|strategy|idea)|differently|instead|start over|step back",
    "gives_up": r"stuck|complicated|messy|tedious|too (complex|vague|involved|hard)|dead end"
    r"|time-consuming|not (helpful|useful|getting)|(not|\w+n't) (seem to )?(help|lead)|in circles",
    "checks": r"check|double-check|verif|confirm|make sure|test|sanity",
    "rethinks": r"re-?(consider|think|examin|visit|check|calculat|comput|evaluat|do\b|read)",
    "doubts": r"not (entirely |quite )?(sure|certain)|unsure|confus|uncertain|unclear|strange",
    "guesses": r"perhaps|maybe|might",
    "refers_back": r"earlier|previous|before|above|initial|original|again|already|back to",
    "recalls": r"recall|remember|formula|theorem|known|law\b",
    "cites_question": r"the (problem|question|user)|given",
    "uses": r"plug|substitut|using|from (the|equation)|we (have|had|found)|combin",
    "answers": r"answer|boxed|conclu|in summary",
    "takes_side": r"i (dis)?agree|my (stance|position|side|view)|lean",
    "argues": r"argument|argue|proponent|supporter",
    "counters": r"counter|opponent|critic|against",
    "contrasts": r"but\b|however",
    "infers": r"so\b|therefore|thus|hence",
    "plans": r"let me|let's|need to|i'll",
    "interrupts": r"wait",
}

_RIGHT = (
    r"(right|correct|true|valid|match|agree|consistent|work|hold|add up|make sense|fit|satisf"
    r"|possible|the case|follow|apply|check out|fine|equal|the same)"
)
_FAULT = (
    r"(mistake|wrong|incorrect|error|contradict|conflict|discrepan|invalid|impossible|false|flaw"
    r"|inconsisten|miscalc|miscount|misread|misappl|misunderst|misinterp|mixed up|messed up"
    r"|forgot|overlook|slip|scratch that|fails)"
)
_NOT = r"(not|cannot|\w+n't|never) (\w+ ){0,2}?"

# The alternatives are tried in order, so "no mistake" is no fault and "not right" is no agreement.
_VERDICT = re.compile(
    rf"\b(?:(?P<wonders>(if|whether|in case|is (that|this|it)|did i|could|sure) (\w+\W+){{0,4}}?"
    rf"({_FAULT}|right|correct)|({_FAULT}|right|correct)\w*( \w+){{0,3}}\?)"
    rf"|(?P<clears>(no|nothing|without|not|\w+n't) (\w+ ){{0,2}}?{_FAULT})"
    rf"|(?P<faults>{_FAULT}|{_NOT}{_RIGHT}|(wait|actually|hmm|oh),? no\b)"
    r"|(?P<corrects>should (be|have been)|rather than|instead of|(?<=, )not [-\d$\\(])"
    r"|(?P<agrees>yes\b|yep|indeed|correct\b|checks out|matches|consistent|confirm(s|ed)|agrees"
    r"|same (result|answer|value|as)|(is|was|'s|seems|looks|are) (right|fine|good|okay)"
    r"|as (expected|before)|holds|works|makes sense|good\b|stands))"
)
_VERDICT_CUES = {"clears": "agrees"}
_VERDICTS = ("wonders", "faults", "corrects", "agrees")
_OPENING_CHARACTERS = 90

_OPENING_PATTERNS = {name: re.compile(pattern) for name, pattern in _OPENINGS.items()}
_CONTENT_PATTERNS = {name: re.compile(rf" (?:{pattern})") for name, pattern in _CONTENTS.items()}
# A line that ends in a colon leads into a formula, and is no heading.
_BARE_HEADING = re.compile(rf"(?:\d+\. )?{HEADING}(?<!:)(?:\n|\Z)")
_BEFORE_WORD = re.compile(r"[\n*\\(\"]")
_LETTERS = re.compile(r"(?<!\\)\b[^\W\d_]{3,}")


def unit_cues(units: Sequence[str]) -> Columns:
    """Returns the value of each cue for each unit."""
    rows = list(map(_cues, units))
    values = np.array([list(row.values()) for row in rows], dtype=np.float32)
    return dict(zip(rows[0], values.T, strict=True))


def _cues(unit: str) -> dict[str, float]:
    original = unit.replace("<think>", "").strip()
    text = original.lower()
    cues: dict[str, float] = {
        name: bool(pattern.match(text)) for name, pattern in _OPENING_PATTERNS.items()
    }
    cues["heading"] = cues["heading"] or bool(_BARE_HEADING.match(original))
    # A pattern that starts with a space is searched for much faster than one with a word boundary.
    spaced = " " + _BEFORE_WORD.sub(" ", text)
    for name, pattern in _CONTENT_PATTERNS.items():
        cues[name] = bool(pattern.search(spaced))
    size = max(len(text), 1)
    return {
        **cues,
        **_verdicts(text),
        "closes_thinking": "</think>" in text,
        "leads_in": text.endswith((":", ",")),
        "ends_with_question": text.endswith("?"),
        "asks": "?" in text,
        "ends_with_number": any(character.isdigit() for character in text[-4:]),
        "lower_case": original[:1].islower(),
        "equation": "=" in text or "≈" in text,
        "equations": min(text.count("="), 9) ** 0.5,
        "lines": min(text.count("\n"), 9) ** 0.5,
        "sentences": min(text.count(". "), 9) ** 0.5,
        "prose": sum(map(len, _LETTERS.findall(text))) / size,
        "length": np.log(min(max(size, 5), 2000) / 100),
    }


def _verdicts(text: str) -> dict[str, float]:
    """Finds what a unit says of right and wrong: anywhere, at its start, and as its last word."""
    found = [
        (_VERDICT_CUES.get(str(match.lastgroup), match.lastgroup), match.start())
        for match in _VERDICT.finditer(text)
    ]
    cues: dict[str, float] = {}
    for name in _VERDICTS:
        places = [place for kind, place in found if kind == name]
        cues[name] = bool(places)
        cues[f"{name}_at_once"] = bool(places) and places[0] < _OPENING_CHARACTERS
        cues[f"{name}_in_the_end"] = bool(found) and found[-1][0] == name
    return cues
