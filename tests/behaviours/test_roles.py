"""What an LLM judge says became of each step."""

import pytest

from tests.support.scripted import ROLES, planted


def test_one_request_on_the_cached_trace_gives_the_roles(engine, analyze):
    run = analyze([planted()])
    [result], [[request]] = run, engine.batches_of("roles")
    shared = request.prompt.partition("</trace>")[0]
    assert engine.batches_of("edges")[0][0].prompt.startswith(shared)

    steps = result.graph.steps
    assert [step.role for step in steps] == ROLES == run.to_pandas("steps").role.tolist()
    sizes = result.graph.step_sizes
    share = result.to_dict()["extra_metrics"]["abandoned_share"]
    assert share == pytest.approx(sizes[1] / sum(sizes)) == run.to_pandas().abandoned_share[0]
    assert all(name in result.graph._repr_svg_() for name in ("Kept", "Abandoned", "Check"))


def test_a_trace_that_was_cut_off_has_no_roles(engine, analyze):
    [result] = analyze([planted(truncated=True)])
    assert result.graph.roles is None and result.measures["abandoned_share"] is None


def test_a_long_trace_is_shortened_so_that_the_judge_sees_its_end(engine, analyze):
    engine.set_context(2000)
    [result] = analyze([planted(words=150)])
    [[request]] = engine.batches_of("roles")
    assert result.stages["roles"].shortened and "[...]" in request.prompt
    assert (
        request.prompt.count("<step number") == len(result.graph.roles) == len(result.graph.steps)
    )


def test_very_many_steps_are_asked_about_in_parts(engine, analyze):
    [result] = analyze([planted(sizes=[1] * 62, edges={}, step_starts=list(range(62)))])
    assert result.graph.roles == (ROLES * 13)[:62]
    assert [len(batch) for batch in engine.batches_of("roles")] == [2]
