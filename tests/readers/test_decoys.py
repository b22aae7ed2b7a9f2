"""Fields that look like the response or the gold, and are not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rg_local.readers.fields import NAMES
from rg_local.util.errors import RgLocalError, TraceError
from tests.support.paths import write_rows
from tests.support.reading import convert, read

QUESTION = "How many rolls are on six trays of seven?"
THOUGHT = "There are six trays of seven rolls.\n\n" + "Seven sixes make forty, I believe. " * 8
ANSWER = "That makes \\boxed{40}."
OTHER_TEXT = "A baker's tray holds what fits on it, in rows. " * 40

RESPONSE_NAMES = [*NAMES["response"][:-3], "code", "r1 (question)", "answer", "solution", "reply"]
DECOYS = {
    **dict.fromkeys(["prediction", "model_answer", "output", "response", "extracted_answer"], "40"),
    **dict.fromkeys(["answer", "text", "label", "final_answer"], "42"),
    **dict.fromkeys(["context", "solution", "explanation", "notes", "completion"], OTHER_TEXT),
    "system_prompt": "Reason in <think> your thoughts </think> and then reply.",
    "judge_output": "<think>The student slipped.</think>Wrong.",
    "reference_solution": "<think>Six sevens.</think>\\boxed{42}",
    "thinking": True,
    "reasoning": {"effort": "high"},
    "usage": {"text": "12 tokens"},
}


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    name=st.sampled_from(RESPONSE_NAMES),
    response=st.sampled_from(
        [
            f"<think>{THOUGHT}</think>{ANSWER}",
            f"{THOUGHT}</think>{ANSWER}",
            f"<think>{THOUGHT}",
            THOUGHT,
        ]
    ),
    decoys=st.sets(st.sampled_from(sorted(DECOYS)), max_size=4),
    data=st.data(),
)
def test_a_row_with_decoys_is_read_rightly_or_not_in_silence(name, response, decoys, data):
    fields = {key: DECOYS[key] for key in sorted(decoys)}
    fields |= {"question": QUESTION, "gold": "42", name: response}
    outcomes = []
    for row in (fields, dict(data.draw(st.permutations(list(fields.items()))))):
        try:
            [trace], warnings = convert(row)
        except (TraceError, RgLocalError) as refusal:
            assert "--field re" in str(refusal)
            outcomes.append(None)
        else:
            found = (trace.question, trace.reasoning, trace.gold)
            assert found == (QUESTION, THOUGHT.strip(), "42") or warnings
            outcomes.append(found)
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("decoy", ["prediction", "answer", "context", "system_prompt", "reasoning"])
@pytest.mark.parametrize("name", ["code", "full_response"])
def test_a_marked_field_wins_with_no_warning(name, decoy):
    row = {decoy: DECOYS[decoy], "gold": "42", name: f"<think>{THOUGHT}</think>{ANSWER}"}
    [trace], warnings = convert(row)
    assert (trace.answer, trace.gold, warnings) == (ANSWER, "42", "")


def test_by_far_the_longest_text_outranks_a_bare_answer_but_a_solution_does_not():
    [trace], warnings = convert({"response": "B", "body": THOUGHT})
    assert trace.reasoning == THOUGHT.strip() and "`body` is read as the model's" in warnings
    [trace], _ = convert({"response": "B", "solution": THOUGHT})
    assert (trace.reasoning, trace.gold) == ("B", THOUGHT.strip())


def test_a_marked_solution_does_not_stand_in_for_a_missing_response():
    with pytest.raises(RgLocalError, match="--field response=solution"):
        convert({"response": None, "solution": DECOYS["reference_solution"], "answer": "42"})


def test_a_copy_of_the_gold_is_no_response():
    with pytest.raises(TraceError, match="no field looks like"):
        convert({"question": QUESTION, "gold": "42", "answer": "42"})


def test_a_long_field_that_is_left_unused_is_named():
    warnings = convert({"response": THOUGHT, "first_draft": OTHER_TEXT})[1]
    assert "--field response=first_draft" in warnings
    assert not convert({"response": THOUGHT, "context": OTHER_TEXT})[1]


def test_a_file_of_bare_answers_gets_a_warning(tmp_path):
    rows = [{"response": text} for text in ("B", "42 rolls", THOUGHT)]
    assert "a word or two" in read(write_rows(tmp_path / "a.jsonl", rows))[2]
    assert not read(write_rows(tmp_path / "b.jsonl", rows[1:]))[2]


@pytest.mark.parametrize(
    "row",
    [
        {"response": ANSWER, "final_answer": "40"},
        {"response": "Answer: B", "answer": "B", "correct": False},
        {"response": ANSWER, "gold": "42", "expected": "41"},
    ],
)
def test_a_doubtful_gold_or_response_is_pointed_out(row):
    assert "--field" in convert(row)[1]
