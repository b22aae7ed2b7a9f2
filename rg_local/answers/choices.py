"""Finds the option that a reply to a multiple-choice question settles on.

The evidence is tried from the surest to the weakest: a declared choice, a choice that a result is
tied to, an option's own text, and last the only option that the reply singles out.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from rg_local.answers import extract
from rg_local.answers.numbers import tidy
from rg_local.answers.option_texts import Options, is_at_an_end, option_by_text, option_equal_to
from rg_local.traces.endings import next_questions
from rg_local.traces.options import LETTERS, options_in
from rg_local.traces.record import Trace

UNDECIDED = "?"
"""Stands for a reply that offers several options, or takes its choice back."""

LONGEST_REPLY = 20_000
"""Only this many characters at the end of a reply are searched."""

_NAMED = r"(?i:option|choice|answer choice|letter|alternative|opción|选项) ?"
# Not the (E) of (E)-alkene, the C of C6H6, the variable of "B = 2", or the numeral (i).
_LETTER = (
    r"(?:(?<![A-Za-z0-9)])[(\[](?P<bracketed>[A-Ja-hj])[)\]](?![-\u2011]\w)"
    r"|(?<![A-Za-z0-9_\\^°'\u2019])(?P<bare>[A-J]|[a-hj](?=\)|[.*}]*$))"
    r"(?![A-Za-z0-9_^'\u2019(\u2080-\u2089]|[-.\u2011]\w|\** ?[=≈+]))"
)
_MARKUP = r"(?:[\s*:$>#{\"\u201c\u2013\u2014\u2192-]|\\boxed|\\[(\[]){0,30}?"
_HEDGE = (
    r"(?:(?:\w+ly|therefore|thus|then|hence|indeed|still|most|it is|it's|I (?:believe|think)|that"
    r"|given by),? ){0,4}"
)
_OPTION = rf" ?{_HEDGE}{_MARKUP}(?:\(?{_NAMED}{_MARKUP})?{_LETTER}"
_BEST = (
    r"(?:correct|right|best|closest|nearest|intended|matching|selected|chosen"
    r"|most (?:likely|\w+ate))"
)
_IS = (
    r"(?: (?:to|for|among|from) [^.:\n]{1,60}?| here)?"
    r"(?: (?:\w+ly )?(?:is|would be|should be|must be|remains|seems to be)\b"
    r"|\** ?[:=\u2013\u2014])"
)


def _patterns(*sources: str) -> list[re.Pattern[str]]:
    return [re.compile(source, re.M) for source in sources]


_DECLARES = _patterns(
    r"(?i:(?<!incorrect )(?<!wrong )(?<!first )(?<!initial )(?<!['\u2019]s )(?<!their )(?<!common )"
    rf"(?<!best )\bans(?:wer)?(?: choice)?(?! would){_IS}){_OPTION}",
    rf"(?i:^[^\w\n]*(?:final |correct )?(?:answer|choice|option)[*: ]*$){_OPTION}",
    rf"(?i:{extract.ANSWER_IN_OTHER_LANGUAGES}(?: \w+)??"
    rf"(?:\** ?:| (?:ist|lautet|est|es|é|è)\b| |は|은)(?: la\b)?){_OPTION}",
    rf"(?:答案|正确的?选项|正解)(?:应该?|就)?[是为选は:\u3011]*{_OPTION}",
    rf"<answer>{_OPTION}",
    rf"^[#* ]*(?i:(?:final )?answer) {_LETTER}[.)*]*(?:$| \()",
    rf"\\boxed\{{(?:[\s*&]|\\begin\{{\w+\}})*(?:{_NAMED})?{_LETTER}"
    r"(?:(?<=[)\]])|(?=[.):]|\s*[}(,\u2013\u2014]))",
    rf"\n[*$( ]*{_LETTER}[*$). ]*\Z",
    rf"\A[*$( ]*{_LETTER}[*$). ]*$",
)
_PREFERS = _patterns(
    rf"(?i:\banswer would be){_OPTION}",
    rf"(?i:(?<!second )(?<!second-)(?<!next )\b(?:{_BEST}|final|my) (?!best)(?:\w+ )?"
    rf"(?:answer|option|choice|selection|response|match|one){_IS}){_OPTION}",
    r"(?i:(?:\b(?:I|we)(?:'\w+| would| will| must| should| am)?|^|\b(?:so|therefore|thus),?) ?"
    rf"(?:choose|select|pick|go(?:ing)? with|stick with)\b){_OPTION}",
    rf"(?<![不没能误错])选择?(?!项){_OPTION}",
)
_TIES_TO_A_RESULT = _patterns(
    r"(?i:\b(?:correspond(?:s|ing)? to|match(?:es|ing)?|(?:agrees?|consistent|aligns?) with"
    r"|close(?:st)? to|points to|leaves|left with|(?:which|that|this|so it)(?: is|'s)"
    r"|(?:closest|nearest)[^.\n]{0,40} is|i\.e\.,?|namely|answer))"
    rf" {_HEDGE}{_MARKUP}(?:{_NAMED}{_MARKUP}|(?=[(\[])|(?<=\*)|(?=[A-J](?:[.,)*]|$))){_LETTER}",
    rf"[(\u2192\u21d2][\s*]*{_NAMED}[\s*]*{_LETTER}",
    rf"{_LETTER}\)?\**(?: \([^()]{{0,120}}\))?\** (?:is|must be|would be|seems) {_HEDGE}(?:the )?"
    rf"(?:only )?(?:{_BEST}|answer)\b(?! (?:only|for|if|when)\b)",
    rf"^[-*| ]*(?:{_NAMED})?{_LETTER}[.):* ][^\n\u2717\u274c]*"
    r"(?:[\u2713\u2714\u2705][^\n\u2717\u274c]*|\W \**(?i:correct)\W*)$",
    rf"(?i:\b(?:statement|option|choice) is) {_LETTER}(?=[.*)]*$)",
    rf"(?i:alternativa correta|opción correcta){_IS}{_OPTION}",
    rf"(?:对应|符合|即)于?{_OPTION}",
    rf"{_LETTER}\**(?:项|选项)?是?正确",
)
_SINGLES_OUT = _patterns(
    rf"\*\*{_LETTER}(?:(?<=[)\]])|(?=[.):*]))",
    rf"{_NAMED}\**{_LETTER}(?![)*]* (?!is |fits |works )[a-z]+s\b)",  # Not "B suggests that".
    rf"\A{_LETTER}(?:(?<=[)\]])|(?=[.):]))",
    rf"\b(?:is|are|be|it's):?[\s*]+{_LETTER}(?:(?<=[)\]])|(?=\. ?\S|\)))",
    rf"(?=\([A-J]\)(?:[.*]*\Z|\.?\*\*)){_LETTER}",
)

_A_WORD = re.compile(r" (?!(?:is|because|as|since|with|which|for|and|or|but)\b)[a-z]")
_ANOTHER = re.compile(
    r"[)*}$]*(?:,|/| ?&|,? (?:or|and)|\u3001|或|和| \(or|[^.\n]*\bor (?:maybe|perhaps))"
    rf" ?(?:{_NAMED}|possibly |maybe )?(?:[*($]|\\boxed\{{)*[A-J](?![\w'\u2019-])"
    r"(?! (?!is|are|depending|both)[a-z])"
)
_AFTER_ANOTHER = re.compile(rf"\b[A-J][)*}}$]*(?:,|,? or|,? and) (?:{_NAMED})?[*($]*\Z")
_REJECTS = re.compile(
    r"[)*]*(?:\?|(?: \([^()]*\))? (?:is|would be|are) (?:wrong|incorrect|not|false|tempting)\b)"
)
_DOUBTS = re.compile(
    r"(?i:\b(?:if(?! I (?:have|had|must|were forced))|unless|whether|suppose|assuming|neither"
    r"|at first|my first|first thought|initially|tempt\w+|mistakenly|might"
    r"|rules? out|eliminat\w+)\b[^.;\n]*"
    r"|(?:\bnot|n't|\bnever|rather than|instead of|\bunlike) (?:\w+ ){0,2}\W*)\Z"
)
_A_LIST = re.compile(r"(?:\b[A-J][.)].*){3}|\bA\. .*\bB\b")
_TAKES_BACK = re.compile(
    r"(?i)\b(?:wait|(?<!is )(?<!are )actually(?=,| it)|correction"
    r"|on second thought|I made an? (?:error|mistake))\b"
)
_TURNS = re.compile(r"(?i)\b(?:but|however|so|thus|therefore|hence)\b")
_FAULTS = re.compile(
    r"(?i)\b(?:wrong|incorrect|false|not|no|fails?|too|ignores|would|instead|only if)\b"
    r"|n't|[\u2717\u274c]"
)


def choice_of(trace: Trace) -> str | None:
    """Return the letter of the option that a trace chooses, if its question has options."""
    letter = stated_choice(trace) if trace.lettered_options or gold_letter(trace) else None
    return None if letter == UNDECIDED else letter


def gold_letter(trace: Trace) -> str | None:
    """Return the letter of the right option, whether the gold is that letter or its text."""
    options, gold = trace.lettered_options, tidy(extract.gold_answer(trace.gold or ""))
    if re.fullmatch("[A-J]", gold):
        return gold
    if by_text := option_equal_to(gold, options):
        return by_text
    found = re.fullmatch(rf"(?:{_NAMED})?\(?([A-Ja-j])(?:\)?|[.):] .+)", gold)
    letter = found[1].upper() if found else ""
    return letter if letter in options or re.fullmatch(r"\([A-J]\)", gold) else None


def stated_choice(trace: Trace) -> str | None:
    """Return the letter that a reply chooses, UNDECIDED if it wavers, or None if it names none."""
    reply = trace.answer_text or ""
    # A question may itself call a compound or a point A, and then the reply will too.
    without_articles = re.sub(r"(?m)(?:^|[.)] )A (?=[a-z\d])", "", trace.question)
    alone = re.findall(r"(?<![\w°])[A-J](?!\w)", without_articles)
    names = {letter for letter in alone if alone.count(letter) > (not trace.options)}
    # What follows a question that the model made up after its choice does not count.
    for end in sorted([*next_questions(reply), *_other_lists(reply, trace), len(reply)]):
        own = reply[:end][-LONGEST_REPLY:]
        text = _plain(extract.json_answer(own) or own)
        letter = _Reply(own, text, trace.lettered_options, names).choice()
        if (letter and letter != UNDECIDED) or extract.stated_answer(
            extract.before_next_question(own)
        ):
            break
    return letter


def _other_lists(reply: str, trace: Trace) -> Iterator[int]:
    """Yield the start of a question in the reply that is followed by options other than ours."""
    for asking in islice(re.finditer(r"(?m)^.*\?[ \t]*\n+(?=\(?A[.)] )", reply), 5):
        listed = options_in(reply[asking.end() :][:2000])
        if 2 * len({*listed} - {*trace.lettered_options.values()}) > len(listed):
            yield asking.start()


@dataclass(frozen=True)
class _Reply:
    written: str
    text: str
    """Without the LaTeX that only sets a font or a space."""
    options: Options
    names: set[str]

    def choice(self) -> str | None:
        declared, preferred = list(self._letters(_DECLARES)), list(self._letters(_PREFERS))
        if not declared and (closing := extract.closing_letter(self.text)):
            return closing
        if declared or preferred:
            return self._unless_withdrawn(*max(declared or preferred), preferred)
        by_text = {letter for letter in [option_by_text(self.written, self.options)] if letter}
        if tied := {letter for _, letter in self._letters(_TIES_TO_A_RESULT)}:
            return min(tied) if len(tied | by_text) == 1 else UNDECIDED
        singled_out = self._singled_out()
        if by_text and len(singled_out) != 1:
            return min(by_text)
        found = singled_out | by_text
        return min(found) if len(found) == 1 and UNDECIDED not in found else None

    def _unless_withdrawn(self, place: int, letter: str, preferred: list[tuple[int, str]]) -> str:
        """Check the last declared choice against all that follows it."""
        # In "The answer is E. coli", or in a box with the number e, the letter is an option's text.
        rest = self.text[place:]
        own_texts = {k: text for k, text in self.options.items() if text[3:] or text.islower()}
        is_text = (
            k for k, text in own_texts.items() if re.match(rf"{re.escape(text)}(?!\w)", rest)
        )
        letter = next(is_text, letter)
        later = {other for at, other in preferred if at > place}
        if "\\boxed" in rest and (boxed := extract.last_boxed(self.written)):
            later |= {option_equal_to(boxed, self.options) or letter}
        if second_thought := _TAKES_BACK.search(rest):
            later.update(re.findall(r"\b[B-HJ]\b|\bA\b(?! [a-z])", rest[second_thought.end() :]))
        return UNDECIDED if later - {letter} else letter

    def _singled_out(self) -> set[str]:
        """The letters that the opening or the conclusion stresses, with no fault found.

        In between, a reply goes through the other options too.
        """
        return {
            letter
            for place, letter in self._letters(_SINGLES_OUT)
            if is_at_an_end(self.text, place)
            if self.text[place].isupper() or self._has_own_text(letter, self.text[place + 1 :])
            for sentence in [self._sentence_at(place).replace(self.options.get(letter, ""), "")]
            if not (_FAULTS.search(sentence) or _A_LIST.search(sentence))
        }

    def _sentence_at(self, place: int) -> str:
        end = r"\n|(?<=\w[\w)])[.!;] "
        before, after = self.text[max(place - 300, 0) : place], self.text[place : place + 300]
        return re.split(end, before)[-1] + re.split(end, after)[0]

    def _letters(self, patterns: Sequence[re.Pattern[str]]) -> Iterator[tuple[int, str]]:
        """Yield the offset and the letter of each match that is not supposed, denied or a word."""
        for match in (match for pattern in patterns for match in pattern.finditer(self.text)):
            group = "bracketed" if match["bracketed"] else "bare"
            letter, place = match[group].upper(), match.start(group)
            before = self.text[max(place - 200, 0) : place]
            after = self.text[place + 1 : place + 200]
            # In "I first had B, but the answer is C", the doubt ends at "but".
            if letter not in (self.options or LETTERS) or _DOUBTS.search(_TURNS.split(before)[-1]):
                continue
            is_declared = patterns in (_DECLARES, _PREFERS)
            is_named = re.search(rf"{_NAMED}\W*\Z", before)
            if is_named or not self._is_a_word(letter, after, is_declared):
                is_open = _ANOTHER.match(after) or _AFTER_ANOTHER.search(before)
                yield place, UNDECIDED if is_open or _REJECTS.match(after) else letter

    def _has_own_text(self, letter: str, after: str) -> bool:
        own = tidy(self.options.get(letter, ""))[:12]
        return bool(own) and tidy(after[:100].lstrip(".):* ")).startswith(own)

    def _is_a_word(self, letter: str, after: str, is_declared: bool) -> bool:
        """Whether the letter is an article, a name from the question, or the start of a list."""
        if letter in "AI" and _A_WORD.match(after):
            return True
        if letter == "A" and re.match(r"([.):*]+) [^\n]*(?:\n[-*( ]*|[,;] [*(]*)B\1 ", after):
            return is_declared
        if letter not in self.names:
            return False
        if self._has_own_text(letter, after):
            return False
        return not is_declared or bool(re.match(r"[)*]*(?::| is\b)", after))


def _plain(text: str) -> str:
    for _ in range(2):
        text = re.sub(r"\\(?:text\w*|math(?:rm|bf|sf)|bf)\s*\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\(?:(?:Long)?[Rr]ightarrow|implies|to)\b", "\u2192", text)
    text = re.sub(r"\\(?:[,;:! ]|q?quad|displaystyle|left|right)|~", " ", text)
    text = text.translate(str.maketrans("\uff08\uff09\uff1a\uff0e\uff0c", "():.,")).replace(
        "\u3002", ". "
    )
    lines = (" ".join(line.split()) for line in text.strip().split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines))
