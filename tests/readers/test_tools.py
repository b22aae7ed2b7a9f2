"""Calls of tools and their results are no thoughts."""

import pytest

import rg_local
from tests.support.paths import real_data
from tests.support.reading import read, trace_of

NEXT = "<|start|>assistant<|channel|>"
TRACEBACK = "Traceback (most recent call last):\n\nNameError: name 'y' is not defined"


def thought(text):
    return f"{NEXT}analysis<|message|>{text}<|end|>"


def call(code, result, header=f"{NEXT}analysis to=python code"):
    answered = f"<|start|>python to=assistant<|channel|>analysis<|message|>{result}<|end|>"
    return f"{header}<|message|>{code}<|call|>{answered}"


def output(*messages):
    return "".join(messages).removeprefix("<|start|>assistant")


FINAL = f"{NEXT}final<|message|>\\boxed{{42}}<|return|>"
HARMONY = output(
    thought("I need 6 times 7.\n\nLet me compute it."),
    call("print(y)\n\n# wait", TRACEBACK),
    thought("That failed."),
    call("6 * 7", "42"),
    FINAL,
)


def test_raw_harmony_is_taken_apart():
    trace = trace_of({"response": HARMONY})
    assert trace.units == ["I need 6 times 7.", "Let me compute it.", "That failed."]
    assert (trace.answer, trace.truncated) == ("\\boxed{42}", False)
    assert [(c.name, c.arguments, c.result, c.failed) for c in trace.tool_calls] == [
        ("python", "print(y)\n\n# wait", TRACEBACK, True),
        ("python", "6 * 7", "42", False),
    ]
    assert [trace.reasoning[: c.offset][-7:] for c in trace.tool_calls] == ["ute it.", "failed."]


@pytest.mark.parametrize(
    "header",
    [
        "<|start|>assistant to=functions.add<|channel|>commentary json",
        f"{NEXT}commentary to=functions.add <|constrain|>json",
    ],
)
def test_the_recipient_may_stand_before_or_after_the_channel(header):
    for first in ([], [thought("One.")]):
        trace = trace_of(
            {"response": output(*first, call("{}", "3", header), thought("Two."), FINAL)}
        )
        assert trace.units == ["One.", "Two."][1 - len(first) :]
        assert [(c.name, c.result) for c in trace.tool_calls] == [("functions.add", "3")]


def test_a_trace_that_stops_at_a_call_is_cut_off():
    trace = trace_of({"response": HARMONY.partition("<|call|>")[0] + "<|call|>"})
    assert trace.truncated and trace.reasoning.endswith("compute it.")
    assert [(c.arguments, c.result) for c in trace.tool_calls] == [("print(y)\n\n# wait", None)]


@pytest.mark.parametrize("calls", [[], [call("1", "1")]])
def test_a_reminder_from_the_harness_is_no_thought(calls):
    reminder = "<|start|>user<|message|>Box it.<|end|>"
    text = output(thought("One."), *calls, FINAL.replace("42", "1"), reminder, FINAL)
    trace = trace_of({"response": text})
    assert (trace.reasoning, trace.answer) == ("One.", "\\boxed{42}")


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ({"content": "Error: no such file"}, True),
        ({"content": "[TIMEOUT] Execution interrupted."}, True),
        ({"content": '{"error": "bad key"}'}, True),
        ({"content": "oops", "is_error": True}, True),
        ({"content": '{"error": null, "value": 3}'}, False),
        ({"content": '{"stdout": "", "exit_code": 1}'}, True),
        ({"content": "error: 1.2e-09"}, False),
        ({"content": "The mean error is 0.1"}, False),
    ],
)
def test_parallel_calls_get_their_own_results(result, failed):
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in "ab"]
    messages = [
        {"role": "user", "content": "Q"},
        {"role": "assistant", "reasoning": "One.", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "b", **result},
        {"role": "tool", "tool_call_id": "a", "content": "fine"},
        {"role": "assistant", "reasoning": "Two.", "content": "A"},
    ]
    trace = trace_of({"messages": messages})
    assert [(c.name, c.failed) for c in trace.tool_calls] == [("a", False), ("b", failed)]
    assert trace.units == ["One.", "Two."]


def test_a_call_may_submit_the_reply():
    trace = trace_of({"response": output(thought("One."), FINAL, call("42", "ok"))})
    assert (trace.answer, trace.truncated, len(trace.tool_calls)) == ("\\boxed{42}", False, 1)


def said(role, *blocks):
    return {"role": role, "content": list(blocks)}


USES = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in "ab"]
RESULTS = [{"type": "tool_result", "tool_use_id": name, "content": TRACEBACK} for name in "ab"]
TEXT = {"type": "text", "text": "Next."}
CODE = {"executableCode": {"code": "1/0"}}, {"codeExecutionResult": {"outcome": "OUTCOME_FAILED"}}


@pytest.mark.parametrize(
    ("turn", "failed"),
    [
        ([said("assistant", USES[0], TEXT, USES[1]), said("user", *RESULTS)], [True, True]),
        ([said("model", TEXT, *CODE, TEXT)], [True]),
        (
            [said("assistant", TEXT, {"type": "mcp_call", "name": "a", "error": "down"}, TEXT)],
            [True],
        ),
    ],
    ids=["it ends on results", "Gemini's code", "the server ran it"],
)
def test_each_call_counts_once_with_its_failure(turn, failed):
    trace = trace_of({"messages": [{"role": "user", "content": "Q"}, *turn]})
    assert [one.failed for one in trace.tool_calls] == failed


def test_calls_are_counted_unless_they_could_not_be_read():
    unread = "<think>One.</think><tool_call>{}</tool_call><think>Two.</think>A"
    rows = [{"response": text} for text in (HARMONY, "<think>One.</think>A", unread)]
    run = rg_local.analyze(rows, judge="encoder", progress=False)
    counts = [(r.measures["tool_calls"], r.measures["failed_tool_calls"]) for r in run]
    assert counts == [(2, 1), (0, 0), (None, None)]
    first = next(iter(run))
    assert first.measures["wait_rate"] == 0
    assert first.to_dict(details=True)["details"]["tool_calls"][1]["result"] == "42"
    assert "Tool calls" in str(run.summary())


def test_no_call_is_left_in_the_thoughts_of_real_traces():
    traces, _, _ = read(real_data("traces/aimo3-gpt-oss-tools.jsonl.gz"))
    assert sum(len(trace.tool_calls) for trace in traces) == 6132
    assert not any("<|message|>" in trace.reasoning for trace in traces)
