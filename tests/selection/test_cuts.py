import json

import pytest

import rg_local
from rg_local.cli.main import main
from tests.support import believer
from tests.support.paths import read_rows, real_data
from tests.support.real_probes import NoEdges
from tests.support.solutions import CHECKS, DERIVATION, QUESTION, REPLY, output, row

HARMONY = "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}"


def contents(rows):
    return [one["messages"][-1]["content"] for one in rows]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("<think>\n{}\n</think>\n\n{}", None),
        ("{}\n</think>\n\n{}<|im_end|><|endoftext|>", "<think>\n{}\n</think>\n\n{}"),
        ("{}</thinking>{}", "<thinking>\n{}</thinking>{}"),
        ("[THINK]{}[/THINK]{}", None),
        ("<|channel>thought\n{}\n<channel|>{}<turn|>", "<|channel>thought\n{}\n<channel|>{}"),
        (HARMONY + "<|return|>", HARMONY),
    ],
)
def test_whole_and_cut_outputs_have_the_models_own_two_markers(select, given, written):
    _, [pair] = select([row(response=output(form=given))], cut=True, format="pairs")
    assert pair["prompt"] == [{"role": "user", "content": QUESTION}]
    assert pair["chosen"][0]["content"] == output(DERIVATION, form=written or given)
    assert pair["rejected"][0]["content"] == output(form=written or given)


def test_an_empty_thinking_keeps_its_markers_too(select):
    given = [row("a", f"[THINK][/THINK]{REPLY}</s>"), row("b", f"</think>\n\n{REPLY}")]
    assert contents(select(given, format="messages")[1]) == [f"[THINK][/THINK]{REPLY}", output([])]


def test_reasoning_in_a_field_of_its_own_and_the_users_own_markers(select):
    apart = row(response=REPLY, reasoning="\n\n".join([*DERIVATION, *CHECKS]))
    assert contents(select([apart], cut=True)[1]) == [output(DERIVATION)]
    found, rows = select([apart], {"think_start": "{a}", "think_end": "{/a}"}, cut=True)
    assert contents(rows) == ["{a}" + "\n\n".join(DERIVATION) + "{/a}" + REPLY]
    assert "1 outputs are put together in {a} tags" in str(found)
    markers = {"think_start": "((", "think_end": "))"}
    _, rows = select([row(response=output(form="{}))\n{}"))], markers, cut=True)
    assert contents(rows) == [output(DERIVATION, form="(({}))\n{}")]


@pytest.mark.parametrize(
    ("paragraphs", "kept"),
    [
        ([DERIVATION[0], f"{DERIVATION[1]} That seems right.", *CHECKS], 2),
        ([*DERIVATION, "Therefore, the answer is 183.", *CHECKS], 3),
        ([DERIVATION[0], f"{DERIVATION[1]} But is that so?", *CHECKS], 4),
        ([DERIVATION[0], f"{DERIVATION[1]} Let me check this:", *CHECKS], 4),
        # The answer is recalled first, and derived only later.
        (["I recall that the answer is 183.", *DERIVATION, *CHECKS], 3),
        # It leaves the answer, and comes back to it.
        ([*DERIVATION, "No, the answer is 193.", "A slip. The answer is 183.", CHECKS[2]], 4),
    ],
)
def test_the_cut_thinking_has_derived_its_answer_and_rests_on_it(select, paragraphs, kept):
    _, rows = select([row(response=output(paragraphs))], cut=True)
    assert contents(rows) == [output(paragraphs[:kept])]


@pytest.mark.parametrize("start", ["The answer is 183.", "I recall this one. The answer is 183."])
def test_a_guess_is_no_derivation_even_if_the_reply_shows_no_working(select, start):
    paragraphs, reply = [start, *DERIVATION, *CHECKS], "\\boxed{183}"
    _, rows = select([row(response=output(paragraphs, reply))], cut=True)
    assert contents(rows) == [output(paragraphs[:3], reply)]


def test_an_option_that_is_only_recalled_is_no_place_to_cut(select):
    paragraphs = ["I recall that the answer is B.", *DERIVATION, "So the answer is B.", CHECKS[2]]
    given = row(response=output(paragraphs, "B"), options=["170", "183", "190"], gold="B")
    assert contents(select([given], cut=True)[1]) == [output(paragraphs[:4], "B")]


@pytest.mark.parametrize("reply", ["20 - 10 = 10, so \\boxed{10}.", "She gets \\boxed{10}."])
def test_an_intermediate_result_that_equals_the_answer_is_no_place_to_cut(select, reply):
    paragraphs = [
        "Five crayons cost 5 * 2 = 10. So she will spend 10.",
        "Now I take that from her money: 20 - 10 = 10. So the answer is 10.",
        CHECKS[2],
    ]
    question = "Five crayons cost $2 each. How much of her $20 will she get back?"
    given = row(response=output(paragraphs, reply), question=question, gold="10")
    assert contents(select([given], cut=True)[1]) == [output(paragraphs[:2], reply)]


def test_some_checking_can_be_kept(select):
    assert contents(select([row()], cut=True, keep_checking=10)[1]) == [
        output([*DERIVATION, *CHECKS[:2]])
    ]
    assert contents(select([row()], cut=True, keep_checking=1000)[1]) == [output()]


def test_traces_with_no_safe_place_stay_whole_and_are_counted(select):
    whole = [output(DERIVATION), output([DERIVATION[0], CHECKS[2]]), "\n\n".join(DERIVATION)]
    given = [row(), *(row(f"whole{n}", text, correct=True) for n, text in enumerate(whole))]
    found, rows = select(given, cut=True)
    assert contents(rows) == [output(DERIVATION), *whole]
    assert (found.cut.traces, list(found.cut.whole.values())) == (1, [1, 1, 1])
    assert found.cut.tokens_before - found.cut.tokens_after == 62  # The words and marks of CHECKS.
    assert f"Cut 1 of 4 traces, from {found.cut.tokens_before} to " in str(found)
    assert len(select(given, cut=True, format="pairs")[1]) == 1
    with pytest.raises(rg_local.RgLocalError, match="end soon after their answer"):
        select(given[1:2], cut=True, format="pairs")


@pytest.mark.parametrize(
    ("answers", "kept"), [("183 183 183", 2), ("170 183 183", 4), ("183 170 183", 5), ("1 1 1", 5)]
)
def test_with_probes_the_answer_must_have_settled(select, answers, kept):
    probes = [
        {"position": position, "tokens": int(100 * position), "answer": answer}
        for position, answer in zip((0.1, 0.6, 1), answers.split(), strict=True)
    ]
    _, rows = select([row(probes=probes)], cut=True)
    assert contents(rows) == [output([*DERIVATION, *CHECKS][:kept])]


def test_a_target_confirms_moves_or_undoes_each_cut_and_is_asked_once(server, tmp_path, capsys):
    server.models = [{"id": "target", "root": "org/traces", "max_model_len": 8192}]
    server.target = believer.roll_out

    def paragraphs(early, late):
        return [
            f"hold:{early}; {DERIVATION[0]}",
            DERIVATION[1],
            f"hold:{late}; {CHECKS[0]}",
            *CHECKS[1:],
        ]

    thinkings = [
        paragraphs("183@0.9", "183@0.9"),
        paragraphs("170@0.9", "183@0.9"),
        paragraphs("183@0.2", "183@0.2"),
    ]
    given = [row(f"t{n}", output(one)) for n, one in enumerate(thinkings)]
    run = rg_local.analyze(given, tmp_path / "run", judge=NoEdges(), progress=False)
    command = [
        "select",
        str(run.folder),
        "--cut",
        "--target",
        server.url,
        "--prompt",
        "Be brief. {question}",
    ]
    for _ in range(2):
        assert main([*command, "--out", str(tmp_path / "out.jsonl"), "--json"]) == 0
        assert contents(read_rows(tmp_path / "out.jsonl")) == [
            output(one[:kept]) for one, kept in zip(thinkings, (2, 4, 5), strict=True)
        ]
        cut = json.loads(capsys.readouterr().out)["cut"]
        assert cut["confirmed"] and cut["whole"] == {"the target confirmed no cut": 1}
        assert len(server.branches) == 3 * 3 and "Be brief." in server.branches[0]
    assert main([*command, "--served-model", "other"]) != 0 and "other" in capsys.readouterr().err
    assert all(result.probes is None for result in rg_local.open_run(run.folder))


def test_real_traces_lose_two_fifths_of_their_tokens():
    run = rg_local.analyze(
        real_data("traces/gsm8k-qwq.json"), judge=NoEdges(), limit=150, progress=False
    )
    cut = rg_local.select(run, cut=True).cut
    assert cut.tokens_after < 0.62 * cut.tokens_before
