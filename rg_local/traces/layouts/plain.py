"""The layout of any other row: fields are chosen by their names and by what they hold."""

import re

from rg_local.config.settings import FieldName
from rg_local.traces.contents import Text, is_about_the_problem, texts_of
from rg_local.traces.fields import NAMES, Paths, describe, key_for, lookup, normal, usual_fields
from rg_local.traces.layouts.layout import Data, Layout
from rg_local.traces.outputs import is_reply
from rg_local.traces.read_log import ReadLog
from rg_local.traces.values import unpacked
from rg_local.util.errors import TraceError

CHATS = ("messages", "conversations", "conversation")

# Values that show a field such as `thinking` to be a setting of the model, not its text.
_SWITCHES = {"true", "false", "0", "1", "on", "off", "low", "medium", "high", "enabled", "disabled"}
_OWN_ANSWERS = ("content", "answer_text", "predicted_answer", "extracted_answer")
_LIKE_A_GOLD = re.compile(
    r"^label$|(^|_)(gold|expected|truth|answer_key|correct_(option|letter|choice))"
)
_OF_EACH_SAMPLE: tuple[FieldName, ...] = ("reasoning", "correct", "finish_reason")

FAR_LONGER = 3
"""A field is by far the longest if it has this many times the text of any other."""


def plain(row: Data, chosen: Paths, read_log: ReadLog) -> Layout:
    """Find the field for each role that `chosen` does not have."""
    taken = {key_for(row, path) for path in chosen.values()}
    free = {key: value for key, value in row.items() if key not in taken}
    paths: Paths = {}
    for role in (role for role in NAMES if role not in chosen):
        if found := _named(free, role):
            paths[role] = found[0]
    if "response" not in chosen:
        reasoning = chosen.get("reasoning", paths.get("reasoning"))
        _choose_response(
            free, paths, Text(reasoning, lookup(row, reasoning)) if reasoning else None, read_log
        )
    _point_out_rivals(free, paths, read_log)
    if "response" in paths and paths["response"] not in _named(free, "response"):
        _add_nested(free, paths, chosen)
    if chat := next((key for key in free if normal(key) in CHATS and free[key]), None):
        paths.setdefault("question", chat)
    _place_answer(row, free, paths, chosen, read_log)
    is_chat = normal(paths.get("response", "")) in CHATS
    return Layout("conversation" if is_chat else "plain fields", paths)


def _named(row: Data, role: FieldName) -> list[str]:
    found = usual_fields(row, role)
    if role == "reasoning":
        return [
            k for k in found if str(row[k]).lower() not in _SWITCHES and not _is_setting(row[k])
        ]
    if role == "model":  # A `generator` can also be an object of sampling settings.
        return [k for k in found if normal(k) == "model" or not isinstance(row[k], dict | list)]
    return found


def _is_setting(value: object) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"effort", "budget_tokens", "enabled"})


def _point_out_rivals(row: Data, paths: Paths, read_log: ReadLog) -> None:
    for role in ("question", "response", "reasoning", "gold", "correct"):
        found = _named(row, role)
        if not found or paths.get(role) != found[0]:
            continue
        rivals = [
            key
            for key in found[1:]
            if row[key] not in (None, "", row[found[0]]) and normal(key) not in CHATS
        ]
        # An extracted answer is no rival of a whole output, and its flag would misread.
        if role == "response" and not Text(found[0], row[found[0]]).is_bare:
            rivals = [key for key in rivals if not Text(key, row[key]).is_bare]
        if rivals:
            read_log.warn(
                f"`{found[0]}` is read as the {role}, not `{rivals[0]}`. "
                f"If that is wrong, give --field {role}=NAME"
            )


def _choose_response(row: Data, paths: Paths, reasoning: Text | None, read_log: ReadLog) -> None:
    """Let a field with reasoning markers, or by far the longest text, outrank a usual name."""
    name = paths.get("response")
    named = Text(name, row[name]) if name else None
    if named and named.has_markers and named.is_readable:
        return
    is_usable = named is not None and named.is_readable and not named.is_bare
    other_roles = {path for role, path in paths.items() if role != "response"}
    fields = {key: value for key, value in row.items() if key not in other_roles}
    texts = sorted(texts_of(fields), key=lambda text: (-text.size, text.path))

    def could_be_output(text: Text) -> bool:
        return not is_about_the_problem(text.path) or normal(text.path) in ("answer", "solution")

    marked = _without_longer_copies([t for t in texts if t.has_markers and not t.is_prompt])
    if reasoning and reasoning.size:  # Then the whole output is one that has this reasoning.
        marked = [
            text for text in marked if any(reasoning.texts[0].strip() in t for t in text.texts)
        ]
    # A grader's or a reference's thinking counts only if there is no other.
    marked = list(filter(could_be_output, marked)) or ([] if is_usable or reasoning else marked)
    long = [text for text in texts if not text.is_bare and not is_about_the_problem(text.path)]
    long = _without_longer_copies(long)

    if marked:
        best, reason = marked[0], "has reasoning markers"
        longer = (t for t in texts if t.size > best.size and not t.holds(best))
        is_sure = len(marked) == 1 and not is_usable and could_be_output(best)
        is_empty = named is not None and named.value in (None, "")
        is_sure = is_sure and not is_empty and not any(map(could_be_output, longer))
    elif (
        long
        and not (reasoning or is_usable)
        and all(long[0].size >= FAR_LONGER * other.size for other in long[1:])
    ):
        best, reason = long[0], "has by far the longest text"
        is_sure = is_reply(best.value) or normal(best.path.split(".")[-1]) in NAMES["response"]
    else:
        return
    paths["response"] = best.path
    if not is_sure and best.path != name:
        instead = f", not `{name}`" if name else ""
        read_log.caution(
            f"`{best.path}` {reason}, so it is read as the response{instead}. "
            "If that is wrong, give --field response=NAME"
        )


def _without_longer_copies(texts: list[Text]) -> list[Text]:
    """Of a response and a copy with the prompt before it, keep the response."""
    return [one for one in texts if not any(one.holds(other) for other in texts)]


def _add_nested(row: Data, paths: Paths, chosen: Paths) -> None:
    """In a row of an unknown shape, look for the other roles one level down too."""
    parent = "" if paths["response"] in row else paths["response"].rpartition(".")[0]
    sample = lookup(unpacked(row.get(parent)), "0")
    if isinstance(sample, dict):
        groups, roles = {parent: sample}, _OF_EACH_SAMPLE
    else:
        keys = (key for key in (parent, *sorted(row)) if key != paths["response"])
        groups = {key: row[key] for key in keys if isinstance(row.get(key), dict)}
        roles = tuple(NAMES) if parent else ("question", "gold")
    for role in roles:
        for key, group in groups.items():
            if role not in chosen and (found := _named(group, role)):
                paths.setdefault(role, f"{key}.{found[0]}")
    for key, group in groups.items():
        if key != parent and (chat := next(filter(group.get, CHATS), None)):
            paths.setdefault("question", f"{key}.{chat}")
        if key != parent and paths.get("question", "").startswith(f"{key}.") and "answer" in group:
            paths.setdefault("gold", f"{key}.answer")


def _place_answer(row: Data, free: Data, paths: Paths, chosen: Paths, read_log: ReadLog) -> None:
    """Decide whether the fields `answer` and `solution` hold the gold or the model's output.

    Files use them for either, so they take whichever role no other field has filled.
    """

    def first(*names: str) -> str | None:
        return next(filter(None, (key_for(free, name) for name in names)), None)

    def filled(role: FieldName) -> str | None:
        return chosen.get(role, paths.get(role))

    answer, solution = first("answer", "final_answer"), first("solution")
    if (own := first(*_OWN_ANSWERS)) and filled("reasoning") and not filled("response"):
        paths["response"] = own
    unused = [key for key in (answer, solution) if key and key != filled("response")]

    if response := filled("response"):
        if unused and not filled("gold") and "gold" not in chosen:
            paths["gold"] = unused[0]
            _check_gold(row, free, paths | chosen, unused, read_log)
            if response == solution and _is_given_by_a_wrong_response(row, paths | chosen):
                del paths["gold"]
    elif answer and filled("reasoning"):
        if filled("gold"):
            paths["response"] = answer
        else:
            read_log.warn(f"{_either(answer)}. Until then it is only metadata")
    elif answer and filled("gold") and str(free[answer]) != str(lookup(row, filled("gold") or "")):
        paths["response"] = answer
    elif answer and not filled("gold") and not Text(answer, free[answer]).is_bare:
        raise TraceError(
            f"no field is clearly the model's output. {_either(answer)}. {describe(row)}"
        )


def _either(answer: str) -> str:
    return (
        f"`{answer}` may be the gold answer or the model's output. "
        f"Say which, with --field gold={answer} or --field response={answer}"
    )


def _is_given_by_a_wrong_response(row: Data, paths: Paths) -> bool:
    """Whether the response is marked wrong, and its answer is what we take for the gold."""
    if str(lookup(row, paths.get("correct", ""))).lower() not in ("false", "0", "0.0"):
        return False
    gold = re.escape(str(row[paths["gold"]]).strip())
    response = str(lookup(row, paths["response"]))
    return bool(
        re.match(rf"\{{\s*{gold}\s*\}}", response.rpartition("\\boxed")[2])
        or re.search(rf"[Aa]nswer(?: is)?\W{{1,6}}{gold}\W{{0,6}}\Z", response[-200:])
    )


def _check_gold(row: Data, free: Data, paths: Paths, unused: list[str], read_log: ReadLog) -> None:
    """Look for signs that the `answer` that we take for the gold is the model's own."""
    gold = paths["gold"]
    rivals = [k for k in free if _LIKE_A_GOLD.search(normal(k)) and k not in paths.values()]
    rivals = [k for k in rivals if isinstance(free[k], str | int | float)] + unused[1:]
    rival = next((key for key in rivals if str(free[gold]) not in str(free[key])), None)
    if rival:
        read_log.caution(
            f"`{gold}` is read as the gold answer. If it is the model's own, "
            f"give --field gold={rival}"
        )
    elif _is_given_by_a_wrong_response(row, paths):
        read_log.caution(
            f"`{gold}` equals the answer of a response that is marked wrong, so it may be the "
            "model's own and not the gold. Before --regrade, name the gold with --field gold=NAME"
        )
