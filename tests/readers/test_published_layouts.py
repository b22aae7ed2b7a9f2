"""Harnesses' files and APIs' replies, beyond the shapes in `fixtures/cases`."""

import json

import pytest

from rg_local.traces.tools import ToolCall
from rg_local.util.errors import TraceError
from tests.support.paths import write_rows
from tests.support.reading import convert, read, trace_of

TAGGED = "<think>R</think>A"
USER = {"role": "user", "content": "Q"}
ASKED = {"question": "Q", "gold": "G"}
THINKING = [{"type": "thinking", "thinking": "R"}, {"type": "text", "text": "A"}]
ITEMS = [
    {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "R"}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A"}]},
]
DETAILS = [{"type": "reasoning.text", "text": "R"}]
PARTS = [{"text": "R", "thought": True}, {"text": "A"}]
CONVERSE = [{"reasoningContent": {"reasoningText": {"text": "R"}}}, {"text": "A"}]


def replies(is_cut):
    """Each API's reply, finished or stopped at its limit."""
    ollama = {"role": "assistant", "thinking": "R", "content": "A"}
    routed = {"role": "assistant", "content": "A", "reasoning_details": DETAILS}
    return {
        "Responses": {
            "object": "response",
            "output": ITEMS,
            "reasoning": {"effort": "low"},
            "text": {"format": {"type": "text"}},
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
        },
        "Anthropic": {
            "type": "message",
            "role": "assistant",
            "content": THINKING,
            "stop_reason": "max_tokens" if is_cut else "end_turn",
        },
        "Gemini": {
            "candidates": [
                {"content": {"parts": PARTS}, "finishReason": "MAX_TOKENS" if is_cut else "STOP"}
            ]
        },
        "Bedrock": {
            "output": {"message": {"role": "assistant", "content": CONVERSE}},
            "stopReason": "max_tokens" if is_cut else "end_turn",
        },
        "OpenRouter": {
            "choices": [{"message": routed, "finish_reason": "length" if is_cut else "stop"}]
        },
        "Ollama": {"message": ollama, "done_reason": "length" if is_cut else "stop"},
    }


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize("api", replies(False))
def test_a_saved_reply_bare_nested_or_in_a_batch(api, is_cut):
    reply = replies(is_cut)[api]
    rows = [reply, {"response": reply}, {"response": [reply]}]
    rows += [{"custom_id": "1", "response": {"status_code": 200, "body": reply}}]
    rows += [{"custom_id": "1", "result": {"type": "succeeded", "message": reply}}]
    for row in rows:
        [trace], warnings = convert(row | ASKED)
        found = (trace.question, trace.reasoning, trace.answer, trace.gold, trace.truncated)
        assert (found, warnings) == (("Q", "R", "A", "G", is_cut), ""), row


SAMPLES = [{"content": TAGGED, "correctness": True, "reason": ""}]
HARNESSES = {
    "verl's dump": {
        "input": "system\nThink.\nuser\nQ\nassistant\n",
        "output": TAGGED,
        "gts": "G",
        "score": 0.9,
        "step": 1,
        "acc": 1.0,
    },
    "verl's generations": {
        "prompt": [USER],
        "responses": [TAGGED],
        "reward_model": {"style": "rule", "ground_truth": "G"},
    },
    "SkyThought": {"Q": {"problem": "Q", "answer": "G", "responses": SAMPLES}},
    "older SkyThought": {"Q": {"problem": "Q", "answer": "G", "responses": {"0.7": SAMPLES[0]}}},
    "OpenCompass's results": {
        "accuracy": 100,
        "details": {
            "type": "GEN",
            "0": {
                "prompt": [{"role": "HUMAN", "prompt": "Q"}],
                "origin_prediction": TAGGED,
                "predictions": "G",
                "references": "G",
                "correct": True,
            },
        },
    },
    "MMLU-Pro": [
        {
            "question": "Q",
            "options": ["x", "y"],
            "answer": "G",
            "cot_content": "A worked solution. " * 40,
            "pred": "G",
            "model_outputs": TAGGED,
        }
    ],
    "evalchemy": {
        "results": {
            "MATH500": {
                "examples": [
                    {"problem": "Q", "answer": "G", "model_output": TAGGED, "model_answer": "G"}
                ]
            }
        },
        "config": {"model": "vllm"},
    },
    "beside a config": {
        "config": {"prompt": "Solve", "output": "out.json", "thinking": True},
        "results": [ASKED | {"response": TAGGED}],
    },
    "beside totals": {"prompt": "Solve", "correct": 1, "results": [ASKED | {"response": TAGGED}]},
    "item and result": {
        "item": {"question": "Q", "answer": "G", "solution": "S"},
        "result": {"response": TAGGED},
    },
    "request and reply": {
        "request": {"messages": [USER], "answer": "G"},
        "reply": replies(False)["OpenRouter"],
    },
    "one level down": {"id": 1, "data": {"question": "Q", "response": TAGGED, "answer": "G"}},
    "in two objects": {"task": {"question": "Q", "gold": "G"}, "result": {"reply": TAGGED}},
    "beside its parts": {"raw": ASKED | {"response": TAGGED}, "nodes": [{"text": "R"}], "meta": {}},
}


@pytest.mark.parametrize("name", HARNESSES)
def test_a_harness_reads_with_no_flags(name, tmp_path):
    (path := tmp_path / "out.json").write_text(json.dumps(HARNESSES[name]))
    [trace], broken, warnings = read(path)
    assert (trace.question, trace.reasoning, trace.answer, trace.gold) == ("Q", "R", "A", "G")
    assert (broken, warnings) == ([], "")
    has_verdict = "Sky" in name or name in ("verl's dump", "OpenCompass's results")
    assert (trace.correct, trace.harness_correct) == (None, True if has_verdict else None)
    assert not has_verdict or True in trace.metadata.values()


def test_groups_of_rows_are_not_merged_in_silence(tmp_path):
    groups = {"qwq": [{"response": TAGGED}], "r1": [{"response": TAGGED}]}
    (path := tmp_path / "out.json").write_text(json.dumps(groups))
    assert "--field model=group" in read(path)[2]
    traces, _, warnings = read(path, fields={"model": "group"})
    assert ([trace.model for trace in traces], warnings) == (["qwq", "r1"], "")


def said(*blocks, role="assistant", **fields):
    return {"role": role, "content": list(blocks), **fields}


def thinking(text):
    return {"type": "thinking", "thinking": text}


RESULT = "42 " * 500
CALL = {"type": "function", "function": {"name": "calc", "arguments": '{"e": "6*7"}'}}
AGENTS = {
    "OpenAI": [
        {"role": "assistant", "content": "<think>One.</think>", "tool_calls": [CALL]},
        {"role": "tool", "content": RESULT},
        {"role": "assistant", "content": "<think>Two.</think>A"},
    ],
    "Anthropic": [
        said(thinking("One."), {"type": "tool_use", "name": "calc", "input": {"e": "6*7"}}),
        said({"type": "tool_result", "content": [{"type": "text", "text": RESULT}]}, role="user"),
        said(thinking("Two."), {"type": "text", "text": "A"}),
    ],
    "Responses": [
        {"type": "reasoning", "content": [{"text": "One."}]},
        {"type": "function_call", **CALL["function"]},
        {"type": "function_call_output", "output": RESULT},
        {"type": "reasoning", "content": [{"text": "Two."}]},
        ITEMS[1],
    ],
}


@pytest.mark.parametrize("api", AGENTS)
def test_an_agents_turn_is_one_trace_with_its_calls_apart(api):
    earlier = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    trace = trace_of({"messages": [*earlier, USER, *AGENTS[api]]})
    assert (trace.question, trace.units, trace.answer) == ("Q", ["One.", "Two."], "A")
    assert trace.tool_calls == [
        ToolCall(offset=4, name="calc", arguments='{"e": "6*7"}', result=RESULT)
    ]


def test_a_path_reaches_through_lists():
    row = {"tries": [{"out": {"text": "a"}, "ok": 1}, {"out": {"text": "b"}, "ok": 0}]}
    for shown in (row, {"tries": json.dumps(row["tries"])}):
        traces, _ = convert(shown, fields={"response": "tries.out.text", "correct": "tries.*.ok"})
        assert [(t.reasoning, t.correct) for t in traces] == [("a", True), ("b", False)]


def test_one_is_a_cut_off_only_as_a_flag():
    assert not trace_of({"response": TAGGED, "stop_reason": 1}).truncated
    assert not trace_of({"response": TAGGED, "truncated": "0"}).truncated
    traces, _ = convert({"responses": [TAGGED, TAGGED], "truncated": [0, 1.0]})
    assert [trace.truncated for trace in traces] == [False, True]


@pytest.mark.parametrize(
    "text", ["Error code: 429 - slow down", "openai.APITimeoutError: timed out", '{"error": "x"}']
)
def test_an_apis_error_is_not_reasoning(text, tmp_path):
    with pytest.raises(TraceError, match="an error message"):
        convert({"response": text})
    traces, [broken], _ = read(write_rows(tmp_path / "a.jsonl", [{"responses": [text, TAGGED]}]))
    assert [trace.reasoning for trace in traces] == ["R"] and "an error message" in broken
    assert not convert({"response": f"Errors add up. {text}"})[1]


def test_a_failed_row_among_keyed_ones_is_reported(tmp_path):
    row, failed = {"response": TAGGED}, {"error": "timeout"}
    for keyed in ({"a": row, "b": failed, "c": row, "meta": {}}, {"a": [row], "b": [failed, row]}):
        (path := tmp_path / "out.json").write_text(json.dumps(keyed))
        traces, [broken], _ = read(path)
        assert len(traces) == 2 and "timeout" in broken


@pytest.mark.parametrize(
    "row",
    [
        {"response": {"type": "final", "reasoning": "R", "content": "A"}},
        {"response": {"reasoning": "R", "answer": "A"}},
        {
            "response": {
                "type": "ai",
                "content": "A",
                "additional_kwargs": {"reasoning_content": "R"},
            }
        },
        {"response": PARTS},
        {"response": json.dumps(replies(False)["OpenRouter"])},
        {"response": str(replies(False)["Ollama"])},
        {"messages": [USER, {"role": "assistant", "content": TAGGED, "tool_calls": [CALL]}]},
        {"reasoning": "R", "response": "A", "critique": "<think>R is fine.</think>Yes"},
        {"choices": [{"label": "A", "text": "3"}, {"label": "B", "text": "4"}], "reply": TAGGED},
    ],
)
def test_other_shapes_of_one_reply(row):
    trace = trace_of(row)
    assert (trace.reasoning, trace.answer, trace.truncated) == ("R", "A", False)


def test_an_answer_about_an_error_is_an_attempt():
    assert trace_of({"response": "ZeroDivisionError: division by zero"}).units
