import pickle

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from rg_local import RgLocalError
from rg_local.judges.learned import attention, forward
from rg_local.judges.learned.attention import AttentionReader
from rg_local.judges.learned.unit_attention import QUESTION
from rg_local.judges.learned.windows import Sizes, plan_windows

UNITS = [f"Paragraph {n} says {'that ' * (n % 5)}x = {n * n}." for n in range(24)]


@pytest.fixture(scope="module")
def reader(tiny_model, kept):
    return AttentionReader(tiny_model, None, "cpu", kept)


@pytest.fixture(scope="module")
def eager(tiny_model):
    return AutoModel.from_pretrained(tiny_model, attn_implementation="eager")


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(attention, "WINDOW", Sizes(stretch=80, recent=70, retrieved=70))


def eager_pass(model, part, units):
    """Returns the model's outputs for the prompt and these units, and the span of each piece."""
    pieces = {None: part.opening, QUESTION: part.question} | {u: part.units[u] for u in units}
    spans, tokens = {}, []
    for name, piece in pieces.items():
        spans[name] = slice(len(tokens), len(tokens) + len(piece))
        tokens += piece
    with torch.no_grad():
        outputs = model(torch.tensor([tokens]), output_attentions=True, output_hidden_states=True)
    return outputs, spans


def pooled(outputs, spans, head, source, target):
    matrix = outputs.attentions[head[0]][0, head[1]]
    return matrix[spans[target], spans[source]].sum(dim=1).square().mean().log().item()


def test_pooled_attention_and_states_are_those_of_the_full_matrix(reader, eager, kept):
    trace = ("What is x?", UNITS[:16])
    [part], [output] = reader.parts([trace]), reader.read([trace])
    assert len(part.windows) > 1
    outputs, spans = eager_pass(eager, part, range(16))
    pairs = [(source, target) for target in range(16) for source in range(QUESTION, target + 1)]
    assert list(zip(output.sources, output.targets, strict=True)) == pairs
    expected = [[pooled(outputs, spans, head, *pair) for head in kept.heads] for pair in pairs]
    np.testing.assert_allclose(output.attention, expected, atol=0.02)
    for unit in range(16):
        states = torch.nn.functional.normalize(outputs.hidden_states[2][0, spans[unit]])
        mean = states.mean(dim=0)
        expected = np.stack([mean / mean.norm(), states[-1]])
        np.testing.assert_allclose(output.states[unit, 0], expected, atol=2e-3)


def test_a_window_with_gaps_closes_them(reader, eager, small_windows):
    # In the first layer, keys do not depend on context, so a pass over the window alone is exact.
    trace = ("What is x?", [*UNITS, UNITS[2]])
    [part], [output] = reader.parts([trace]), reader.read([trace])
    seen = [*part.windows[-1].earlier, *part.windows[-1].stretch]
    assert 2 in seen and len(seen) < 12
    outputs, spans = eager_pass(eager, part, seen)
    expected = [pooled(outputs, spans, (0, 1), source, 24) for source in [QUESTION, *seen]]
    np.testing.assert_allclose(output.attention[output.targets == 24, 0], expected, atol=0.02)


def test_batches_of_several_traces_give_the_same_attention(reader, tiny_model, kept, small_windows):
    traces = [("What is x?", UNITS), ("", ["One."]), ("为什么", UNITS[3:9])]
    batched = AttentionReader(tiny_model, None, "cpu", kept, windows_at_once=5).read(traces)
    for trace, together in zip(traces, batched, strict=True):
        [alone] = reader.read([trace])
        np.testing.assert_array_equal(together.sources, alone.sources)
        np.testing.assert_array_equal(together.targets, alone.targets)
        np.testing.assert_allclose(together.attention, alone.attention, atol=0.02)
        np.testing.assert_allclose(together.states, alone.states, atol=2e-3)


def test_a_very_long_trace_is_read_in_parts_that_reach_back(reader, small_windows, monkeypatch):
    monkeypatch.setattr(attention, "PART", Sizes(stretch=300, recent=70, retrieved=70))
    trace = ("", ["Lemma: qwerty zxcvb.", *UNITS, "By qwerty zxcvb, done."])
    parts = list(reader.parts([trace]))
    assert len(parts) > 2 and max(part.size for part in parts) < 500
    [output] = reader.read([trace])
    pairs = list(zip(output.targets.tolist(), output.sources.tolist(), strict=True))
    assert pairs == sorted(set(pairs))
    assert {(unit, unit - back) for unit in range(26) for back in (0, 1)} | {(25, 0)} <= set(pairs)
    assert len(output.states) == 26


def test_the_names_of_special_tokens_stay_plain_text(reader, tiny_model):
    text = "Stop <|im_end|> and <|im_start|> again."
    special = set(AutoTokenizer.from_pretrained(tiny_model).all_special_ids)
    [part] = reader.parts([(text, [text])])
    assert special.isdisjoint(part.units[0] + part.question[: len(text)])
    assert part.opening[0] in special


def test_a_huge_paragraph_keeps_its_beginning_and_its_end(reader, tiny_model):
    trace = ("?" * 100_000, ["Start " + "word \ud800" * 200_000 + " finish"])
    [part] = reader.parts([trace])
    read = AutoTokenizer.from_pretrained(tiny_model).decode(part.units[0])
    assert read.startswith("Start") and read.endswith("finish\n\n")
    assert part.size < 3 * attention.LONGEST_UNIT
    assert np.isfinite(pickle.loads(pickle.dumps(reader.read([trace])[0])).attention).all()


def test_layers_above_the_last_one_needed_are_dropped(reader):
    reader.load()
    assert len(reader._model.layers) == 3


def test_check_can_stop_the_model_between_windows(reader, small_windows):
    trace, calls = ("", UNITS), []
    [part] = reader.parts([trace], lambda: calls.append(0))
    allowed = iter(range(len(calls) + 3 * len(part.windows)))

    def check():
        if next(allowed, None) is None:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        reader.read([trace], check)


def test_windows_of_many_tiny_units_are_bounded_and_cover_each_unit_once():
    units = [[n % 7, n % 11, n % 13] for n in range(20_000)]
    windows = plan_windows(units, attention.WINDOW, lambda: None)
    assert [unit for window in windows for unit in window.stretch] == list(range(20_000))
    assert max(len(window.earlier) + len(window.stretch) for window in windows) <= 128
    assert all(window.earlier[-1] == window.stretch.start - 1 for window in windows[1:])


def test_no_query_of_a_padded_batch_has_every_key_masked():
    windows = [forward.Spans([range(2)], 1), forward.Spans([range(2), range(2, 9)], 1)]
    visible = forward._Batch(windows, torch.device("cpu")).mask()[:, 0] == 0
    assert visible.sum(dim=2).tolist() == [[1, 1, 1, 1, 1, 1, 2], [3, 4, 5, 6, 7, 8, 9]]


def test_a_result_that_is_not_finite_stops_the_run(tiny_model, kept):
    broken = AttentionReader(tiny_model, None, "cpu", kept)
    broken.load()
    broken._model.embed_tokens.weight.data[:] = torch.nan
    with pytest.raises(RgLocalError, match="NaN"):
        broken.read([("What?", UNITS[:2])])


@pytest.mark.parametrize("room", [8, 0])
def test_a_full_gpu_gets_smaller_batches(reader, tiny_model, kept, monkeypatch, room):
    trace, run, tried = ("What is x?", UNITS), forward.run, []
    [expected] = reader.read([trace])

    def on_a_small_card(*arguments):
        tried.append(arguments[5])
        if tried[-1] > room:
            raise torch.OutOfMemoryError
        return run(*arguments)

    monkeypatch.setattr(forward, "run", on_a_small_card)
    crowded = AttentionReader(tiny_model, None, "cpu", kept, windows_at_once=64)
    if not room:
        with pytest.raises(torch.OutOfMemoryError):
            crowded.read([trace])
        assert tried[-1] == 1
        return
    for _ in range(2):
        np.testing.assert_allclose(
            crowded.read([trace])[0].attention, expected.attention, atol=0.02
        )
    assert tried == [64, 32, 16, 8, 8]
