"""Gives a step a title, by choosing and trimming the sentence that best says what it does.

A title never asserts what the step only supposes, doubts or asks, so a sentence that cannot be
shortened without losing its hedge gives way to another. A generic title is better than a scrap.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise, takewhile

from rg_local.judges.learned import title_hedges as hedges
from rg_local.judges.learned.title_sentences import (
    MASK,
    MaskedSentence,
    MaskedText,
    read_sentences,
)
from rg_local.traces.typography import unstyled

USUAL_LENGTH = 60
LONGEST = 90

_CHARACTERS_READ_FIRST = 500
_CHARACTERS_READ = 2500
_SENTENCES_READ = 20
_PLACES_FOR_HEADING = 3
"""A later heading names only a part of the step."""
_BEST_STATEMENT_SCORE = 2.4
_ACTION_BONUS = 1.5
_HEADING_BONUS = 3
_VAGUE_PENALTY = 8
_CUT_PENALTY = 20
"""So large that any whole sentence, however late or vague, comes before one that is cut."""

_FILLER = re.compile(
    r"\A(?:(?:okay|ok|alright|all right|so|now|well|hmm+|and|then|but|oh|ah|yes|yeah|also|actually"
    r"|(?:first|next)(?=,| (?:i|we|let)\b)|wait(?: a (?:second|minute|moment))?|hold on"
    r"|however|therefore|thus|hence|anyway|alternatively|similarly|additionally|moreover|finally"
    r"|again|another (?:point|angle|thought|thing)(?=:)|(?:to start|to begin|that said|right)(?=,)"
    r"|no(?=,)|just to be (?:sure|thorough|safe)|in any case|on the other hand|note(?=:)"
    r"|let(?: me|'s) (?:see|think)(?=[,:])|(?:note|notice|i know|we know) that"
    r"|th(?:is|at) means(?: that)?)(?![\w'-])[\s,.:;!—]*"
    r"|(?:嗯|好的|首先|然后|接下来|另外|此外|最后)\uff0c)+",
    re.I,
)
# Without its subject, "we should get 12" or "we can never win" would not be what the step does.
_INTENT = re.compile(
    r"\A(?:let(?: me|'s| us)|(?:i|we)(?:'ll| will| need to| should| can| have to| want to)"
    r"|it's (?:better|easier) to)\s+(?:(?:also|just|now|first|try to|then|quickly)\s+)*+"
    r"(?!(?:not|never|no|only|be|have|get|need|[a-z]+(?:ably|ibly)|maybe|perhaps|likely)\b)",
    re.I,
)
_ACTION = re.compile(
    r"(?:comput|calculat|find|solv|check|verif|us|substitut|plug|simplif|expand|consider|appl"
    r"|express|count|test|try|compar|deriv|factor|set|defin|denot|assum|suppos|recall|convert)"
    r"(?:e|y|ing|ying|ging|ting)?\b(?!:)",
    re.I,
)
# A comma alone is no place to stop: it may be in a list, or come before the main clause.
_CLAUSE_END = re.compile(
    r"[;:]\s|\s[—\u2013]\s|—|[\uff0c\uff1b\uff1a]|\s\((?=[a-z]{2,}\W[^()]*(?:\)?\Z|\)[,;]))"
    r"|, (?=(?:so|or maybe|like|i\.e|e\.g|[a-z]{2,}ing|and (?:then|so|the|we|i|it|this|that))\b)"
    r"|,? (?=(?:because|which|so that|to (?:see|make sure|ensure)|but|where|such as)\b)"
    r"|(?<!that)(?<!and),? (?=since\b)"
)
_SUBORDINATE = re.compile(
    r"(?:(?:maybe|perhaps|even|only),? )?(?:if|unless|assuming|since|because|when|given|while"
    r"|although|as|for|in|from|once|after|with|according to|looking (?:at|back)|to"
    r"|(?:by )?using)\b",
    re.I,
)
# Other openers, such as "when" and "for", say where the main clause holds, and must stay.
_REASON = re.compile(r"(?:since|because|as|from|given that|earlier|looking)\b", re.I)
_OPEN_CONDITION = re.compile(
    r"(?:\b(?:that|maybe|perhaps|so|but|and) |[:,] )(?:if|when|since|for|in|while)\b[^,]*\Z"
    r"|(?:如果|假如|虽然|因为|由于)[^\uff0c]*\Z|(?:方面|的话|时|中|后)\Z"
)
_MAIN_CLAUSE = re.compile(
    r",\s(?:then\s)?(?=(?:the|we|i|it|its|there|they|their|this|each|all|let|maybe|perhaps)\b)"
    r"|,? then\s",
    re.I,
)
_NEXT_CLAUSE = re.compile(r"[,:] (?!which|where)| then |\A(?:from|to) .* is ", re.I)
_NO_START = re.compile(
    r"(?:which|where)\b|[=(]|\d\S* ?[:-] |\d\S* vs\b|(?!the )\w+ \w+ is [\d:]+\Z", re.I
)
"""A relative clause, the rest of a calculation, or a row of a table."""
_EMPTY_LEAD = re.compile(
    r"(?:recap|(?:think|look|see)(?: about| at)?(?: it| this)?)(?: again)?", re.I
)
_LEADS_ON = re.compile(
    r"\b(?:be(?:comes?)?|gives?(?: us)?|gets?|equals?|says|states|returns|need|yields)\Z"
    r"|(?:and|but),? from \w+\Z"
)
_DIRECT_QUESTION = re.compile(
    r"(?:is|are|was|were|do|does|did|can|could|should|would|will|ha(?:s|ve)|what|why|how)\b", re.I
)
_VERB = re.compile(
    r"\b(?:is|are|was|were|ha(?:s|ve|d)|do(?:es)?|must|can|will|would|should|might)\b|n't", re.I
)
_CLAIM = re.compile(rf"\b(?:that|gives|yields|shows|get)\b|[=:]|{MASK}{{12}}")
_TENTATIVE = re.compile(r"(?:maybe|perhaps|suppose|assume)\b", re.I)
_WORD = re.compile(
    r"[\u3040-\u9fff]{1,2}|(?<![\w\\])"
    r"(?!(?:sqrt|sin|cos|tan|log|mod|gcd|lcm)\b)[^\W\d_]{2,}+(?:'[a-z]+)?(?![\w(])"
)
_SHORT_WORD = re.compile(r"\b[Ia] (?=[a-z]{3})")
_NAME = re.compile(r"\b[A-Z]{2,4}\b(?!\()")
"""Such as the segment AB, which is part of a formula and no word."""
_SYMBOLS = re.compile(rf"{MASK}+|\d+|[=<>≈≤≥]")
_GAP = re.compile(r" (?=[^\W\d_]{3,}[ ,])|(?<=[\u3040-\u9fff])(?=[\u3040-\u9fff])")
_QUESTION_MARKS = ("?", "\uff1f")

_FUNCTION_WORDS = """
a about after all also am an and any are as at be because been before being between both but by can
could did do does each either even for from had has have here how i if in into is it its let like
may me might more most must my no not of on once one only or other our out over should so some such
than that the their them then there these they this those through to too up us very was we were what
when where whether which while who why will with would you your
aren couldn didn doesn don isn shouldn wasn won wouldn
"""
_VAGUE_WORDS = """
again alternative angle another answer anything approach attempt back better bit calculation
calculations careful carefully case check checks complex complicated confirm confused confusing
consider correct correctly different differently done double down earlier easier else entirely error
fine further get getting gives go going good got hard help helpful idea instead involved just know
lead little look looks made make makes maybe mean means messy method miss missed missing mistake
move need needs now okay perhaps possible previous problem proceed progress question quite really
reasoning recap reconsider result right same second see seem seems sense simpler solution solve
something somewhere start step steps still stuck sure tackle take tedious thing things think
thinking thought time tricky try trying understand use verify wait want way well work works wrong
yes
"""
_DANGLING = frozenset(_FUNCTION_WORDS.split())
_CAN_END = frozenset(("a", "i", "it", "this", "these", "them", "one", "out", "up", "here", "too"))
_EMPTY = _DANGLING | frozenset(_VAGUE_WORDS.split())


def title(text: str) -> str:
    """Returns a title of at most `LONGEST` characters that is never cut inside a formula."""
    best, score = _best(read_sentences(text, _CHARACTERS_READ_FIRST))
    # Reading takes most of the time, and the start of a step usually has a good sentence.
    if score < 0 and len(text) > _CHARACTERS_READ_FIRST:
        best, _ = _best(read_sentences(text, _CHARACTERS_READ))
    return _capitalised(best) if best else _generic(unstyled(text[:_CHARACTERS_READ]))


def _best(sentences: Iterator[MaskedSentence]) -> tuple[str, float]:
    best, best_score = "", float("-inf")
    for place, (sentence, is_in_doubt) in enumerate(_in_context(sentences)):
        # A step tends to say first what it sets out to do.
        lateness = 0.7 * place**0.8
        is_heading = sentence.is_heading and place < _PLACES_FOR_HEADING
        bonus_needed = best_score + lateness - _BEST_STATEMENT_SCORE
        if bonus_needed >= _ACTION_BONUS and place >= _PLACES_FOR_HEADING - 1 and not is_heading:
            break
        if sentence.is_partial or (bonus_needed >= _ACTION_BONUS and not is_heading):
            continue
        text, is_action = _without_opening(sentence.text)
        if bonus_needed >= 0 and not (is_action or is_heading):
            continue
        candidate, score = _candidate(text, is_action, is_heading, is_in_doubt)
        if candidate and score - lateness > best_score:
            best, best_score = candidate, score - lateness
    return best, best_score


def _in_context(sentences: Iterator[MaskedSentence]) -> Iterator[tuple[MaskedSentence, bool]]:
    """Yields each sentence, and whether its neighbours only suppose it or take it back."""
    before, was_supposed, list_is_supposed = "", False, False
    for sentence, following in pairwise(chain(islice(sentences, _SENTENCES_READ), [None])):
        assert sentence is not None
        text = sentence.text.masked
        is_introduced = before.endswith((":", "\uff1a"))
        is_supposed = (sentence.is_item and list_is_supposed) or bool(
            (is_introduced or hedges.CONSEQUENCE.match(text))
            and (was_supposed or hedges.SUPPOSITION.search(before))
        )
        list_is_supposed = sentence.is_item and is_supposed and (is_introduced or list_is_supposed)
        is_retracted = following is not None and hedges.RETRACTION.match(following.text.masked)
        yield sentence, is_supposed or bool(is_retracted)
        before, was_supposed = text, is_supposed


def _without_opening(sentence: MaskedText) -> tuple[MaskedText, bool]:
    """Drops words such as "So let me". Also returns whether the rest names an action."""
    text = _without_reasons(sentence.without(_FILLER))
    has_intent = bool(_INTENT.match(text.masked))
    text = _without_empty_lead(text.without(_INTENT).trimmed())
    return text, has_intent or bool(_ACTION.match(text.masked))


def _candidate(
    text: MaskedText, is_action: bool, is_heading: bool, is_in_doubt: bool
) -> tuple[str, float]:
    """Returns the title that a sentence would give, if any, and how good it is."""
    short, ending = _shortened(text, is_action)
    if not _is_sentence(short, is_action or is_heading):
        return "", 0
    shown = short.shown + ending
    if is_in_doubt and _claims(short, is_action) and not hedges.HEDGE.search(shown):
        return "", 0
    score = _score(short, is_heading, is_action)
    return shown, score - _CUT_PENALTY if "…" in ending else score


def _score(text: MaskedText, is_heading: bool, is_action: bool) -> float:
    content = _content(text)
    score = min(content / 4, 1) * _BEST_STATEMENT_SCORE - max(len(text) - USUAL_LENGTH, 0) / 40
    if content < (1 if is_heading else 1.5):
        score -= _VAGUE_PENALTY
    elif is_heading:
        score += _HEADING_BONUS
    elif is_action:
        score += _ACTION_BONUS
    if re.match(r"(?:th(?:is|at|ese)|it|they|or)\b", text.masked, re.I):
        score -= 1
    # A label with its value, such as "Distance from the wall: 4 m", is hardly a sentence.
    if not (is_heading or is_action) and re.search("[:=]", text.masked):
        score -= 0.5 if _VERB.search(text.masked) else 2
    return score


def _content(text: MaskedText) -> float:
    """Counts the words that are about the subject. Mathematics counts for a little."""
    words = (word.split("'")[0] for word in _WORD.findall(text.masked.lower()))
    specific = [word for word in words if word not in _EMPTY]
    return len(specific) + min(len(_SYMBOLS.findall(text.masked)), 3) * 0.5


def _is_sentence(text: MaskedText, may_be_terse: bool) -> bool:
    """Tells a sentence from a scrap, such as "Bus is 6:08", "which is odd" or "The sum becomes"."""
    masked = text.masked
    words = len(_WORD.findall(masked))
    if may_be_terse:
        has_enough_words = words >= 2 or (words == 1 and _content(text) >= 1)
    else:
        words += len(_SHORT_WORD.findall(masked)) - len(_NAME.findall(masked))
        has_enough_words = words >= (3 if _VERB.search(masked) or masked.count(" ") < 2 else 4)
    if not has_enough_words or not _is_balanced(masked) or _dangles(text):
        return False
    if masked.endswith(_QUESTION_MARKS):
        return True
    if _NO_START.match(masked):
        return False
    is_lone_clause = _SUBORDINATE.match(masked) and not _NEXT_CLAUSE.search(masked)
    return not is_lone_clause and not _LEADS_ON.search(masked)


def _shortened(text: MaskedText, is_action: bool) -> tuple[MaskedText, str]:
    """Drops later clauses, or failing that later words. Also returns what to put in their place."""
    if len(text) <= USUAL_LENGTH + 15:
        return text, ""
    mark = text.masked[-1] if text.masked.endswith(_QUESTION_MARKS) else ""
    ends = (match.start() for match in _CLAUSE_END.finditer(text.masked))
    clauses = [text[:end].trimmed() for end in takewhile(lambda end: end < LONGEST, ends)]
    whole = [(part, mark) for part in clauses if _can_stand_for(part, text, is_action)]
    if len(text) <= LONGEST:
        whole.append((text, ""))
    if whole:
        return min(whole, key=lambda option: abs(len(option[0]) - USUAL_LENGTH))
    # Cutting only between two words, or before a word, keeps mathematics in plain text whole.
    for gap in reversed(list(_GAP.finditer(text.masked[: LONGEST - 1]))):
        start = text[: gap.start()].trimmed()
        if _is_sentence(start, is_action):
            if _keeps_hedge(start, text, is_action):
                return start, f"…{mark}"
            break
    return text[:0], ""


def _can_stand_for(start: MaskedText, text: MaskedText, is_action: bool) -> bool:
    """Says whether the first clauses of a sentence are whole, and claim no more than it does."""
    if _SUBORDINATE.match(start.masked) and not _MAIN_CLAUSE.search(start.masked):
        return False
    if _OPEN_CONDITION.search(start.masked) or _content(start) < 2.5:
        return False
    # In "The sum is 9, so is it odd?", the question mark is not the first clause's.
    if text.masked.endswith(_QUESTION_MARKS) and not (
        _DIRECT_QUESTION.match(start.masked) or hedges.HEDGE.search(start.masked)
    ):
        return False
    return _is_sentence(start, is_action) and _keeps_hedge(start, text, is_action)


def _claims(text: MaskedText, is_action: bool) -> bool:
    """An action is true whatever comes of it, unless it holds a claim, as "Recall that" does."""
    return not is_action or bool(_VERB.search(text.masked) or _CLAIM.search(text.masked))


def _keeps_hedge(start: MaskedText, text: MaskedText, is_action: bool) -> bool:
    """Says whether the rest of a sentence can go without making its start more certain."""
    if not _claims(start, is_action) or not hedges.QUALIFIER.search(text.masked, len(start)):
        return True
    return bool(_TENTATIVE.match(start.masked) or _DIRECT_QUESTION.match(start.masked))


def _without_reasons(text: MaskedText) -> MaskedText:
    """Drops the reasons that open a long sentence, unless they are themselves uncertain."""
    while len(text) > LONGEST and _REASON.match(text.masked):
        starts = (match.end() for match in _MAIN_CLAUSE.finditer(text.masked))
        start = next((start for start in starts if _is_balanced(text.masked[:start])), None)
        if start is None:
            break
        reason = text.masked[:start]
        if hedges.HEDGE.search(reason) or hedges.QUALIFIER.search(reason):
            break
        text = text[start:].without(_FILLER)
    return text


def _without_empty_lead(text: MaskedText) -> MaskedText:
    """Drops a lead such as "Look at it again:". "Check:" stays, since what follows may fail."""
    lead, colon, _ = text.masked.partition(": ")
    if colon and len(text) > USUAL_LENGTH and _EMPTY_LEAD.fullmatch(lead):
        return text[len(lead) + 2 :].without(_FILLER)
    return text


def _is_balanced(masked: str) -> bool:
    opened, closed = (sum(map(masked.count, marks)) for marks in ("([{\uff08", ")]}\uff09"))
    return opened == closed and masked.count('"') % 2 == 0


def _dangles(text: MaskedText) -> bool:
    last = text.masked.rpartition(" ")[2]
    return (last in _DANGLING and last not in _CAN_END) or last.endswith(
        tuple("=+-*/^<>≈≤≥·\u00d7")
    )


def _capitalised(text: str) -> str:
    """Capitalises a word, but not the name of a variable or function."""
    is_word = re.match(r"[a-z]{2,}[ ,:'-](?![-=+*/(])|(?:[a-z]{4,}|try|use) \(|a [a-z]{3}", text)
    return text[0].upper() + text[1:] if is_word else text


def _generic(plain: str) -> str:
    """Names a step that has no sentence fit for a title, by the kind of text that it holds."""
    if re.search(r"```|^\s*def \w+\(", plain, re.M):
        return "A piece of code"
    if re.search(r"[=\\]|\$\S+\$|\d ?[-+*/\u00d7] ?\d", plain):
        return "A calculation"
    if len(re.findall(r"^\W*\d", plain, re.M)) > 3:
        return "A list of values"
    return "A short remark" if 0 < len(plain.strip()) <= LONGEST else "Untitled step"
