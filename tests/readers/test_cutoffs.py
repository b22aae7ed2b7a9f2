"""Which traces were cut off, where the file says so and where it does not."""

import json

import pytest

import rg_local
from tests.api.test_extending import Chain
from tests.support.paths import fault, read_rows, real_data, write_rows
from tests.support.reading import read, trace_of

CLOSED, CUT = read_rows(fault("unmarked.jsonl"))
AT_ANSWER = "<|channel|>analysis<|message|>We add. So the answer is \\boxed{6}"


def analyze(inputs, out=None, **settings):
    return rg_local.analyze(inputs, out, judge=Chain(), progress=False, **settings)


def cut_offs(*arguments, **settings):
    return [result.truncated for result in analyze(*arguments, **settings)]


def test_thinking_that_lacks_its_models_closing_marker_is_not_graded():
    run = analyze([CLOSED, CUT])
    assert [(r.truncated, r.correct) for r in run] == [(False, True), (True, False)]
    assert "--no-cutoff-inference" in run.cautions()[0]
    assert cut_offs([CLOSED, CUT], no_cutoff_inference=True) == [False, False]
    graphs = rg_local.graph([CUT["response"], CLOSED["response"]], judge=Chain())
    assert [graph.truncated for graph in graphs] == [True, False]


def test_the_inference_is_for_each_model_over_all_inputs(tmp_path):
    first = write_rows(tmp_path / "a.jsonl", [CUT | {"model": "m"}, CUT | {"model": "other"}])
    second = write_rows(tmp_path / "b.jsonl", [CLOSED | {"model": "m"}])
    assert cut_offs(first, tmp_path / "run") == [False, False]
    assert "For 1 traces, a later input" in analyze(second, tmp_path / "run").cautions()[0]
    for inputs in ([first, second], [first]):
        assert cut_offs(inputs, tmp_path / "run") == [True, False, False]


def test_a_folder_of_one_trace_files_is_one_model(tmp_path):
    for name, row in (("1.json", CUT), ("2.json", CLOSED)):
        (tmp_path / name).write_text(json.dumps(row))
    assert cut_offs(tmp_path) == cut_offs(sorted(tmp_path.iterdir())) == [True, False]


@pytest.mark.parametrize(
    "row",
    [
        CUT | {"finish_reason": "stop"},
        CUT | {"truncated": False},
        {"response": "Four and two make \\boxed{6} in all."},
        {"response": "It is \\boxed{6}.\n\nI hope this helps."},
        {"response": "Paris is the capital of France.", "condition": "no thinking"},
    ],
)
def test_what_is_not_cut_off_beside_closed_thinking(row):
    assert cut_offs([CLOSED, row]) == [False, False]


@pytest.mark.parametrize("says", [{"correct": True}, {"finish_reason": "stop"}])
def test_a_harness_may_stop_the_model_at_its_answer(says):
    rows = [{"response": AT_ANSWER, "gold": "6"} | says, {"response": AT_ANSWER, "gold": "7"}]
    rows.append({"response": AT_ANSWER + ", unless the", "gold": "6"})
    found = [(result.truncated, result.counted_correct) for result in analyze(rows)]
    assert found == [(False, True), (False, False), (True, False)]
    assert cut_offs(rows[1:]) == [True, True]


def test_the_same_rows_are_not_evidence_twice(tmp_path):
    rows = [{"id": n, "response": AT_ANSWER} for n in range(6)]
    assert cut_offs(rows, tmp_path / "run") == cut_offs(rows, tmp_path / "run") == [True] * 6
    assert cut_offs([*rows, *rows]) == [False] * 12


@pytest.mark.parametrize(
    ("fields", "is_cut"),
    [
        ({"wasCutOff": "TRUE"}, True),
        ({"finished": False}, True),
        ({"meta": {"stop_type": "limit"}}, True),
        ({"output_tokens": 64, "max_new_tokens": 64}, True),
        ({"output_tokens": 63, "max_new_tokens": 64, "prompt_tokens": 64}, False),
        ({"prompt_truncated": True}, False),
    ],
)
def test_signs_of_a_cut_off_under_other_names(fields, is_cut):
    assert trace_of({"response": "<think>Add.</think>So the"} | fields).truncated is is_cut


@pytest.mark.parametrize(("name", "count"), [("aime25-six-models", 26), ("aimo3-gpt-oss-tools", 0)])
def test_real_cut_offs(name, count):
    assert sum(trace.truncated for trace in read(real_data(f"traces/{name}.jsonl.gz"))[0]) == count
