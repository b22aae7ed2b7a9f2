"""The layouts of evaluation harnesses, training frameworks and published data sets."""

import re
from typing import Any

from rg_local.config.settings import FieldName
from rg_local.readers import values
from rg_local.readers.fields import Paths, lookup, select, texts_in, usual_fields
from rg_local.readers.layouts.layout import Data, Layout
from rg_local.readers.read_log import ReadLog
from rg_local.readers.rows import InputRow, Rows
from rg_local.traces.reasoning import has_markers
from rg_local.util.errors import TraceError, one_line

_INSPECT_SCORES = dict.fromkeys(["C", "1", "1.0", "True"], True)
_INSPECT_SCORES |= dict.fromkeys(["I", "N", "0", "0.0", "False"], False)
_NO_TEXT = "this task scored choices by likelihood, so it has no generated text"


def lm_eval(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A sample that lm-evaluation-harness logged."""
    if not {"resps", "doc"} <= row.keys():
        return None
    if isinstance(lookup(row, "resps.0.0"), list):
        raise TraceError(_NO_TEXT)
    paths: Paths = {"id": "doc_id", "response": "resps.0", "gold": "target"}
    doc = row["doc"] if isinstance(row["doc"], dict) else {}
    asked = usual_fields(doc, "question")
    paths["question"] = f"doc.{asked[0]}" if asked else "arguments.gen_args_0.arg_0"
    if not any(map(has_markers, texts_in(row["resps"]))):
        read_log.caution(
            "A response has no think tags. If the harness ran with `think_end_token`, it removed "
            "the reasoning before logging, and what is left is only the answer"
        )
    metric = next((name for name in ("math_verify", "exact_match") if name in row), None)
    # With repeats, the one score belongs to a vote over them, not to any one response.
    if metric and lookup(row, "resps.0.1") is None:
        paths["correct"] = metric
    if listing := usual_fields(doc, "options"):
        paths["options"] = f"doc.{listing[0]}"
    return Layout("lm-evaluation-harness", paths, ("filter", "doc_hash"), is_harness=True)


def without_repeated_filters(rows: Rows, read_log: ReadLog) -> Rows:
    """Keep one row of each response that lm-evaluation-harness logs for every answer filter."""
    first = None
    for row in rows:
        data = row.data if isinstance(row, InputRow) else None
        if isinstance(data, dict) and {"resps", "filter"} <= data.keys():
            first = first or data["filter"]
            if data["filter"] != first:
                read_log.warn("Rows that repeat a response under another filter are left out")
                continue
        yield row


def inspect(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A sample of an Inspect log."""
    if not ({"epoch", "input", "target"} <= row.keys() and isinstance(row.get("output"), dict)):
        return None
    if row.get("error") and not row["output"].get("choices"):
        raise TraceError(f"the sample failed: {one_line(lookup(row, 'error.message'), 200)}")
    paths: Paths = {"id": "id", "question": "input", "response": "output.choices", "gold": "target"}
    paths["model"] = "model" if row.get("model") else "output.model"
    # `output` is only the last call of the model, and an agent's earlier ones are in `messages`.
    turns = row.get("messages")
    if isinstance(turns, list) and any(lookup(turn, "tool_calls") for turn in turns):
        paths |= {"response": "messages", "finish_reason": "output.choices.0.stop_reason"}
    scorers = list(row["scores"]) if isinstance(row.get("scores"), dict) else []
    if scorers and lookup(row, "output.choices.1") is None:
        paths["correct"] = f"scores.{scorers[0]}.value"
    if scorers[1:] and not (row["target"] or "correct" in chosen):
        read_log.warn("Of several scorers, the first counts. See --field correct=scores.NAME.value")
    if row.get("choices"):
        paths["options"] = "choices"
    found = {
        role: _attached(value, row)
        for role, path in (paths | chosen).items()
        if (value := lookup(row, path)) is not None
    }
    if "correct" in found:  # A partial credit is neither right nor wrong.
        found["correct"] = _INSPECT_SCORES.get(str(found["correct"]))
    return Layout("Inspect", paths, ("epoch", "metadata"), values=found, is_harness=True)


def _attached(value: Any, row: Data) -> Any:
    """Resolve Inspect's `attachment://` references, by which it stores a long text only once."""
    if isinstance(value, str) and value.startswith("attachment://"):
        return lookup(row.get("attachments"), value.removeprefix("attachment://"), value)
    if isinstance(value, dict):
        return {key: _attached(item, row) for key, item in value.items()}
    return [_attached(item, row) for item in value] if isinstance(value, list) else value


def lighteval(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A row of lighteval's details. Its `text_post_processed` has lost the reasoning."""
    if not (isinstance(row.get("doc"), dict) and isinstance(row.get("model_response"), dict)):
        return None
    if not (texts := row["model_response"].get("text")):
        raise TraceError(_NO_TEXT)
    paths: Paths = {"id": "doc.id", "question": "doc.query", "response": "model_response.text"}
    thoughts = row["model_response"].get("reasonings")
    if isinstance(thoughts, list) and any(thoughts) and len(thoughts) == len(texts):
        paths["reasoning"] = "model_response.reasonings"
    index = row["doc"].get("gold_index")
    indexes = index if isinstance(index, list) else [index]
    if len(indexes) == 1:
        paths["gold"] = f"doc.choices.{indexes[0]}"
    return Layout("lighteval", paths, ("metric",))


def old_lighteval(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A row of lighteval's earlier, flat details. Its `truncated` counts the prompt's tokens."""
    if not {"example", "full_prompt", "predictions"} <= row.keys():
        return None
    paths: Paths = {"question": "example", "response": "predictions", "gold": "gold"}
    if not values.unpacked(row.get("gold")):  # Some tasks leave it empty, and fill `choices`.
        index = values.unpacked(row.get("gold_index"))
        paths["gold"] = f"choices.{lookup(index, '0', index)}"
    return Layout("lighteval", paths, ("metrics",))


def qwen_math(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """The output of Qwen2.5-Math's and ToRA's evaluation, which call the responses `code`."""
    if not {"code", "pred", "gt"} <= row.keys():
        return None
    own: Paths = {"response": "code", "gold": "gt", "correct": "score" if "score" in row else ""}
    return Layout("Qwen2.5-Math", own, is_harness=True)


def verl(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """verl's rollout dumps and its generated data sets. A `score` is a reward, not a verdict."""
    if isinstance(row.get("reward_model"), dict) and "responses" in row:
        own: Paths = {"response": "responses", "gold": "reward_model.ground_truth"}
        return Layout("verl", own)
    if not {"input", "output", "gts", "step"} <= row.keys():
        return None
    own = {"question": "input", "response": "output", "gold": "gts"}
    if isinstance(lookup(row, "gts.target"), str | list):
        own["gold"] = "gts.target"
    if row.get("acc") in (0, 1):
        own["correct"] = "acc"
    # The prompt is decoded without its special tokens, which leaves the names of the roles.
    asked = re.fullmatch(r"(?s)(?:.*\n)?user\n(.*)\nassistant\s*(?:<think>\s*)?", str(row["input"]))
    found: dict[FieldName, object] = (
        {"question": asked[1]} if asked and "question" not in chosen else {}
    )
    return Layout("verl", own, values=found, is_harness=True)


def opencompass_details(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A row of OpenCompass's results, whose `predictions` is only the extracted answer."""
    if not {"origin_prediction", "references"} <= row.keys():
        return None
    if isinstance(row["origin_prediction"], dict):
        raise TraceError(_NO_TEXT)
    own: Paths = {"response": "origin_prediction", "gold": "references"}
    return Layout("OpenCompass", own, is_harness=True)


def skythought(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """SkyThought's results. Older ones key each problem's responses by their temperature."""
    given = values.unpacked(row.get("responses"))
    groups = list(given.values()) if isinstance(given, dict) else [given]
    entries = [
        entry for group in groups for entry in (group if isinstance(group, list) else [group])
    ]
    if chosen.keys() & {"response", "reasoning"} or not (
        entries
        and all(isinstance(e, dict) and {"content", "correctness"} <= e.keys() for e in entries)
    ):
        return None
    own: Paths = {"response": "responses", "correct": "responses"}
    found: dict[FieldName, object] = {"response": select(entries, "content")}
    if "correct" not in chosen:
        found["correct"] = select(entries, "correctness")
    return Layout("SkyThought", own, values=found, is_harness=True)


def nemo_gym(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A rollout of NeMo Gym: a request to the Responses API, its reply, and a reward."""
    if not {"responses_create_params", "response"} <= row.keys():
        return None
    own: Paths = {"question": "responses_create_params.input", "response": "response"}
    return Layout("NeMo Gym", own)


def every_eval_ever(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A sample in the schema of Every Eval Ever."""
    if "schema_version" not in row or lookup(row, "output.raw") is None:
        return None
    paths: Paths = {"id": "sample_id", "model": "model_id", "question": "input.raw"}
    paths |= {"response": "output.raw", "reasoning": "output.reasoning_trace"}
    paths["gold"] = "input.reference"
    if lookup(row, "output.raw.1") is None:
        paths["correct"] = "evaluation.is_correct"
    return Layout("Every Eval Ever", paths, ("evaluation_name", "metadata"), is_harness=True)


def agent_event(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """One event of an agent's log, as OpenHands writes it. Many of them make one attempt."""
    is_event = row.get("source") in ("user", "agent") and row.keys() & {"action", "observation"}
    if is_event and not chosen.keys() & {"response", "reasoning"}:
        raise TraceError(
            "this is one event of an agent's run, and not an attempt; save each run as one row "
            "with its `messages`"
        )
    return None


def openr1(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A row of OpenR1, where an LLM checked the answers that Math Verify rejected."""
    if not {"generations", "correctness_math_verify"} <= row.keys() or "response" in chosen:
        return None
    own: Paths = {"response": "generations", "correct": "correctness_math_verify"}
    if "answer" in row and not usual_fields(row, "gold"):
        own["gold"] = "answer"
    by_rule, by_llm = (
        values.unpacked(row.get(f"correctness_{x}")) for x in ("math_verify", "llama")
    )
    found: dict[FieldName, object] = {}
    if (
        "correct" not in chosen
        and isinstance(by_rule, list)
        and isinstance(by_llm, list)
        and len(by_rule) == len(by_llm)
    ):
        found["correct"] = [
            values.read_correct(b) or a for a, b in zip(by_rule, by_llm, strict=True)
        ]
    return Layout("OpenR1", own, dropped=("messages",), values=found)
