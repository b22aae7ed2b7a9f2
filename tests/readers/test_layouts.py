import pytest

from rg_local.util.errors import TraceError
from tests.support.paths import write_rows
from tests.support.reading import convert, read, trace_of

TAGGED = "<think>R</think>A"
USER = {"role": "user", "content": "Q"}
BLOCKS = [{"type": "reasoning", "reasoning": "R"}, {"type": "text", "text": "A"}]


def choice(finish_reason="stop", **message):
    return {"message": {"role": "assistant", **message}, "finish_reason": finish_reason}


def batch(*choices):
    body = {"model": "m", "choices": list(choices)}
    return {"id": "x", "custom_id": "1", "response": {"status_code": 200, "body": body}}


def harness(**fields):
    doc = {"question": "Q", "answer": "ignored"}
    return {"doc_id": 0, "doc": doc, "target": "G", "resps": [[TAGGED]], **fields}


def inspect_sample(**fields):
    output = {"model": "m", "choices": [choice(content=BLOCKS)]}
    return {"id": 1, "epoch": 1, "input": [USER], "target": "G", "output": output, **fields}


@pytest.mark.parametrize(
    ("row", "gold"),
    [
        ({"Question": "Q", "RESPONSE": TAGGED, " Gold Answer ": "G"}, "G"),
        ({"problem": "Q", "modelOutput": TAGGED, "answer": "G", "solution": "long"}, "G"),
        ({"prompt": [USER], "completion": TAGGED, "solution": "G"}, "G"),
        ({"question": "Q", "answer": TAGGED}, None),
        ({"question": "Q", "reasoning": "R", "answer": "A", "ground_truth": ["G"]}, "G"),
        ({"messages": [USER, {"role": "assistant", "content": TAGGED}], "answer": "G"}, "G"),
        ({"messages": [USER, {"role": "assistant", "content": BLOCKS}, {"role": "user"}]}, None),
        ({"messages": [USER], "response": TAGGED}, None),
        (
            {"conversations": [{"from": "human", "value": "Q"}, {"from": "gpt", "value": TAGGED}]},
            None,
        ),
        ({"prompt": "Q", "choices": [choice(reasoning_content="R", content="A")]}, None),
        ({"prompt": "Q", "choices": [{"text": TAGGED}]}, None),
        ({"prompt": "Q", "response": {"choices": [choice(reasoning="R", content="A")]}}, None),
        (batch(choice(reasoning="R", content="A")) | {"question": "Q", "answer": "G"}, "G"),
        (harness(), "G"),
        (harness(target="['G']"), "G"),
        ({"question": "Q", "response": TAGGED, "thinking": True}, None),
        ({"question": "Q", "response": TAGGED, "cot": "the gold's rationale"}, None),
        ({"question": "Q", "response": TAGGED, "answer": "A", "true_answer": "G"}, "G"),
        ({"question": "Q", "prediction": "A", "answer": TAGGED, "gold": "G"}, "G"),
        ({"question": "Q", "solution": TAGGED, "answer": "G"}, "G"),
        ({"question": "Q", "reasoning": ["R"], "final_answer": "A", "gold": "G"}, "G"),
        ({"question": "Q", "reasoning_content": "R", "content": "A"}, None),
        ({"messages": [USER], "choices": [choice(content=TAGGED)]}, None),
        (
            {"input": "Q", "choices": [choice(reasoning="", reasoning_content="R", content="A")]},
            None,
        ),
        (
            {
                "input": "Q",
                "output": [
                    {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "R"}]},
                    {"type": "message", "content": [{"type": "output_text", "text": "A"}]},
                ],
            },
            None,
        ),
        (
            {
                "messages": [
                    USER,
                    {"role": "assistant", "channel": "analysis", "content": "R"},
                    {"role": "assistant", "channel": "final", "content": "A"},
                ]
            },
            None,
        ),
        (inspect_sample(), "G"),
        (inspect_sample(input="attachment://k", attachments={"k": "Q"}), "G"),
    ],
)
def test_layouts_are_read_with_no_flags(row, gold):
    trace = trace_of(row)
    assert (trace.question, trace.reasoning, trace.answer, trace.gold) == ("Q", "R", "A", gold)


def test_a_reply_with_null_content_was_cut_off():
    trace = trace_of(batch(choice("length", reasoning="R", content=None)))
    assert (trace.id, trace.model, trace.truncated, trace.answer) == ("1", "m", True, None)


def test_openr1_gives_one_trace_a_generation():
    row = {
        "uuid": "u",
        "problem": "Q",
        "answer": "G",
        "generations": [TAGGED, "<think>S"],
        "correctness_math_verify": [True, False],
        "messages": [USER, {"role": "assistant", "content": TAGGED}],
        "source": "olympiads",
    }
    traces, warnings = convert(row)
    assert [(t.id, t.reasoning, t.correct, t.gold) for t in traces] == [
        ("u/0", "R", True, "G"),
        ("u/1", "S", False, "G"),
    ]
    assert traces[0].problem_id == traces[1].problem_id
    assert (traces[0].metadata, warnings) == ({"source": "olympiads"}, "")
    with pytest.raises(TraceError, match="one `correct` value each"):
        convert(row | {"correctness_math_verify": [True]})


def test_the_harness_logs_a_response_for_each_filter_and_it_counts_once(tmp_path):
    rows = [harness(filter="strict", exact_match=0.0), harness(filter="loose", exact_match=1.0)]
    [trace], _, warnings = read(write_rows(tmp_path / "samples.jsonl", rows))
    assert (trace.id, trace.correct, trace.harness_correct) == ("0", None, False)
    assert "another filter" in warnings


@pytest.mark.parametrize(
    ("value", "correct"), [("C", True), ("I", False), ("P", None), (0.5, None)]
)
def test_inspect_scores(value, correct):
    sample = inspect_sample(scores={"match": {"value": value}})
    assert (trace_of(sample).correct, trace_of(sample).harness_correct) == (None, correct)
    assert trace_of(sample | {"target": ""}).correct is correct


def test_an_ambiguous_answer_names_the_flag():
    with pytest.raises(TraceError, match="--field response=answer"):
        convert({"question": "Q", "answer": "Two and two.\n\nThat is 4."})
    with pytest.raises(TraceError, match="question='Q', answer='4'") as refusal:
        convert({"question": "Q", "answer": "4"})
    assert "response=answer" not in str(refusal.value)
    [trace], warnings = convert({"reasoning": "R", "answer": "4"})
    assert (trace.gold, trace.answer, trace.metadata) == (None, None, {"answer": "4"})
    assert "--field gold=answer" in warnings
    assert trace_of({"reasoning": "R", "answer": "4"}, fields={"gold": "answer"}).gold == "4"
    assert trace_of({"answer": "R"}, fields={"response": "answer"}).gold is None


def test_fields_by_dotted_path_and_turned_off():
    row = {"Out": {"texts": ["no", TAGGED]}, "a.b": "G", "correct": "maybe"}
    trace = trace_of(row, fields={"response": "out.texts.1", "gold": "a.b", "correct": ""})
    assert (trace.reasoning, trace.gold, trace.metadata) == ("R", "G", {"correct": "maybe"})


def test_rival_fields_are_pointed_out():
    assert "response=output" in convert({"response": "R\nR", "output": "S\nS"})[1]
    assert "gold=label" in convert({"response": "R", "answer": "5", "label": "4"})[1]
    assert "gold=solution" in convert({"response": "R", "answer": "5", "solution": "So 4"})[1]
    assert not convert({"response": TAGGED, "answer": "4", "solution": "So 4"})[1]


def test_a_list_as_numpy_prints_it():
    traces, _ = convert({"generations": "['a'\n 'b']", "correct": "[ True False]"})
    assert [(t.reasoning, t.correct) for t in traces] == [("a", True), ("b", False)]


def test_where_model_and_condition_come_from():
    assert (trace_of({"response": "R"}).model, trace_of({"response": "R"}).condition) == (
        "file",
        None,
    )
    assert trace_of({"response": "R"}, model="flag").model == "flag"
    assert trace_of({"response": "R", "model": "row"}, model="flag").model == "row"


def test_falsy_values_are_values():
    trace = trace_of({"id": 0, "response": "R", "gold": 0, "correct": 0})
    assert (trace.id, trace.gold, trace.correct) == ("0", "0", False)


@pytest.mark.parametrize(
    ("values", "correct"),
    [
        ([True, "TRUE", 1, 1.0, " yes"], True),
        ([False, "False", "0", "no"], False),
        ([None, ""], None),
    ],
)
def test_spellings_of_correct(values, correct):
    assert all(trace_of({"response": "R", "correct": v}).correct is correct for v in values)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"body": "R"}, "--field response=NAME. The row has: body"),
        ({"response": {"a": 1}}, "not text"),
        ({"response": "R", "correct": 0.5}, "neither true nor false"),
        ({"response": "A\n\nB", "step_starts": [0, 2]}, "has 2 units"),
        ({"response": "A\n\nB", "step_starts": [1]}, "rises from 0"),
        ({"messages": [USER]}, "no assistant turn"),
        ({"source": "agent", "action": "run", "message": "Running ls"}, "one event of an agent"),
        ({"custom_id": "1", "response": None, "error": "too long"}, "failed: too long"),
        (harness(resps=[[["-1.2", "False"]]]), "by likelihood"),
    ],
)
def test_rows_that_cannot_be_read_say_why(row, message):
    with pytest.raises(TraceError, match=message):
        convert(row)


@pytest.mark.parametrize(
    ("llama", "expected"),
    [([None, True, False], [True, True, False]), (None, [True, False, False])],
)
def test_openr1_counts_an_answer_that_its_llm_verified(llama, expected):
    row = {"generations": ["a", "b", "c"], "correctness_math_verify": [True, False, False]}
    row["correctness_llama"] = llama
    assert [trace.correct for trace in convert(row)[0]] == expected
    chosen, _ = convert(row, fields={"correct": "correctness_math_verify"})
    assert [trace.correct for trace in chosen] == [True, False, False]
