"""Recognises the tool that wrote a row, and from that where its fields are."""

from dataclasses import dataclass, replace
from typing import Any

from rg_local.traces.fields import NAMES, Paths, key_for, lookup, normal, usual_fields
from rg_local.traces.read_log import ReadLog
from rg_local.util.errors import TraceError, one_line

Data = dict[str, Any]

# Values that show a field such as `thinking` to be a setting of the model, not its text.
_SWITCHES = {"true", "false", "0", "1", "on", "off", "low", "medium", "high", "enabled", "disabled"}
_CHATS = ("messages", "conversations", "conversation")


@dataclass(frozen=True)
class Layout:
    """A kind of row, such as an Inspect sample, with the path of the field for each role."""

    name: str
    paths: Paths
    kept: tuple[str, ...] | None = None
    """The fields worth keeping as metadata. None keeps every field that has no role."""
    second_verdict: str | None = None
    """A field by which a response is also right if `correct` calls it wrong."""


def recognise(row: Data, chosen: Paths, read_log: ReadLog) -> Layout:
    """Work out a row's layout. The fields that the user named, in `chosen`, override ours."""
    if "resps" in row and "doc" in row:
        layout = _lm_eval(row, chosen, read_log)
    elif {"epoch", "input", "target", "output"} <= row.keys() and isinstance(row["output"], dict):
        layout = _inspect(row, chosen, read_log)
    elif "custom_id" in row and {"response", "error"} & row.keys() and _is_batch(row):
        layout = _batch(row, chosen, read_log)
    else:
        layout = _plain(row, chosen, read_log)
    paths = {role: path for role, path in (layout.paths | chosen).items() if path}
    return replace(layout, paths=paths)


def _lm_eval(row: Data, chosen: Paths, read_log: ReadLog) -> Layout:
    if isinstance(lookup(row, "resps.0.0"), list):
        raise TraceError("this task scored choices by likelihood, so it has no generated text")
    paths: Paths = {"id": "doc_id", "response": "resps.0", "gold": "target"}
    asked = usual_fields(row["doc"], "question") if isinstance(row["doc"], dict) else []
    paths["question"] = f"doc.{asked[0]}" if asked else "arguments.gen_args_0.arg_0"
    if not _thinks(row["resps"]):
        read_log.warn(
            "A response has no think tags. If the harness ran with `think_end_token`, it removed "
            "the reasoning before logging, and what is left is only the answer"
        )
    metric = next((name for name in ("math_verify", "exact_match") if name in row), None)
    # With repeats, the one score belongs to a vote over them, not to any one response.
    if metric and lookup(row, "resps.0.1") is None and "correct" not in chosen:
        paths["correct"] = metric
        read_log.warn(
            f"Correctness is the harness's `{metric}`, which often misses the answers of "
            "reasoning models. --regrade grades them anew"
        )
    return Layout("lm-evaluation-harness", paths, ("filter", "doc_hash"))


def _inspect(row: Data, chosen: Paths, read_log: ReadLog) -> Layout:
    if row.get("error") and not row["output"].get("choices"):
        raise TraceError(f"the sample failed: {one_line(lookup(row, 'error.message'), 200)}")
    paths: Paths = {"id": "id", "question": "input", "response": "output.choices", "gold": "target"}
    paths["model"] = "model" if row.get("model") else "output.model"
    scorers = list(row["scores"]) if isinstance(row.get("scores"), dict) else []
    if scorers and "correct" not in chosen and lookup(row, "output.choices.1") is None:
        path = f"scores.{scorers[0]}.value"
        if lookup(row, path) in ("C", "I", "N", 0, 1):
            paths["correct"] = path
        else:
            read_log.warn(f"`{path}` is neither right nor wrong, so it is not used")
        if len(scorers) > 1:
            read_log.warn(
                "Of several scorers, the first counts. See --field correct=scores.NAME.value"
            )
    return Layout("Inspect", paths, ("epoch", "metadata"))


def _is_batch(row: Data) -> bool:
    response = row.get("response")
    return "status_code" in response if isinstance(response, dict) else bool(row.get("error"))


def _batch(row: Data, chosen: Paths, read_log: ReadLog) -> Layout:
    if row.get("error") or lookup(row, "response.status_code") != 200:
        cause = row.get("error") or lookup(row, "response.body")
        raise TraceError(f"the request failed: {one_line(cause, 200)}")
    # Fields with a usual name that were joined onto the batch, such as the question, count too.
    paths = _plain(row, chosen, read_log).paths
    paths |= {"id": "custom_id", "response": "response.body.choices"}
    return Layout("batch output", {"model": "response.body.model", **paths})


def _plain(row: Data, chosen: Paths, read_log: ReadLog) -> Layout:
    taken = {key_for(row, path) for path in chosen.values()}
    free = {key: value for key, value in row.items() if key not in taken}
    paths: Paths = {}
    for role in NAMES.keys() - chosen.keys():
        found = usual_fields(free, role)
        if role == "reasoning":
            found = [key for key in found if str(free[key]).lower() not in _SWITCHES]
        if found:
            paths[role] = found[0]
            rivals = [k for k in found[1:] if free[k] not in (None, "") and normal(k) not in _CHATS]
            if rivals and role in ("question", "response", "reasoning", "gold", "correct"):
                read_log.warn(
                    f"`{found[0]}` is read as the {role}, not `{rivals[0]}`. "
                    f"If that is wrong, give --field {role}=NAME"
                )

    name = "plain fields"
    response = normal(paths.get("response", ""))
    if (
        isinstance(lookup(row, "choices.0"), dict)
        and "response" not in chosen
        and response in ("", *_CHATS)
    ):
        name, paths["response"] = "chat completion", "choices"
    elif response in _CHATS:
        name = "conversation"
    elif response == "generations":
        name = "OpenR1"
    chat = next((key for key in free if normal(key) in _CHATS and free[key]), None)
    if chat:
        paths.setdefault("question", chat)
    _place_answer(free, paths, {role for role, path in (paths | chosen).items() if path}, read_log)
    # OpenR1 had an LLM check the answers that Math Verify rejected.
    is_rule_verdict = paths.get("correct") == "correctness_math_verify"
    return Layout(name, paths, second_verdict="correctness_llama" if is_rule_verdict else None)


def _place_answer(row: Data, paths: Paths, filled: set[str], read_log: ReadLog) -> None:
    """Decide whether the fields `answer` and `solution` hold the gold or the model's output.

    Files use them for either, so they take whichever role no other field has filled.
    """

    def first(*names: str) -> str | None:
        return next(filter(None, (key_for(row, name) for name in names)), None)

    answer, solution = first("answer", "final_answer"), first("solution")
    own = first("content", "predicted_answer", "extracted_answer")
    thinking = next((key for key in (answer, solution) if key and _thinks(row[key])), None)
    if thinking and "response" not in filled:
        paths["response"], filled = thinking, filled | {"response"}
    elif thinking and "response" in paths and not _thinks(row.get(paths["response"])):
        read_log.warn(
            f"`{thinking}` has reasoning markers, so it is the response, not `{paths['response']}`"
        )
        paths["response"] = thinking
    elif own and "response" not in filled and "reasoning" in filled:
        paths["response"], filled = own, filled | {"response"}
    free = [key for key in (answer, solution) if key and key != paths.get("response")]

    if "response" in filled:
        if "gold" not in filled and free:
            paths["gold"] = free[0]
            label = first("label")
            rival = label or (solution if str(row[free[0]]) not in str(row[free[-1]]) else None)
            if rival and rival != free[0] and not first("generations"):
                read_log.warn(
                    f"`{free[0]}` is read as the gold answer. If it is the model's own, "
                    f"give --field gold={rival}"
                )
    elif answer and "gold" in filled:
        paths["response"] = answer
    elif answer:
        doubt = (
            f"`{answer}` may be the gold answer or the model's output. "
            f"Say which, with --field gold={answer} or --field response={answer}"
        )
        if "reasoning" not in filled:
            raise TraceError(f"no field is clearly the model's output. {doubt}")
        read_log.warn(f"{doubt}. Until then it is only metadata")


def _thinks(value: object) -> bool:
    """Whether the value contains a think tag."""
    return "<think>" in str(value) or "</think>" in str(value)
