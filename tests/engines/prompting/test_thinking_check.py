"""The test request with no grammar. The outputs are model-written, in each model's markers."""

import pytest

from rg_local import RgLocalError
from rg_local.engines.prompting.thinking_check import text_before_reply
from tests.support.mock_server import completion
from tests.support.scripted import planted

THOUGHTS = "The user wants one word. So I say yes."
R1 = f"<think>\n{THOUGHTS}\n</think>\n\nyes"


@pytest.mark.parametrize(
    ("output", "prefix"),
    [
        (R1, "<think>\n\n</think>\n\n"),
        (f"{THOUGHTS}\n</muse>\nYes.", "\n</muse>\n"),
        (f"<think>\n{THOUGHTS}", "<think>\n\n</think>\n\n"),
        (f"[THINK]{THOUGHTS}[/THINK]yes", "[THINK][/THINK]"),
        (f"◁think▷{THOUGHTS}◁/think▷yes", "◁think▷◁/think▷"),
        ("<|content_text|>yes<|end_message|>", "<|content_text|>"),
        (
            f" to=self<|message|>{THOUGHTS}<|eom|><|start|>assistant to=user<|message|>yes",
            " to=self<|message|><|eom|><|start|>assistant to=user<|message|>",
        ),
        ("yes", None),
        ("Yes, of course! How can I help?<|end_message|>", None),
        ('"Yes."<|im_end|>\n<|im_start|>user\nThanks', None),
        ("", None),
    ],
)
def test_what_stands_before_a_reply(output, prefix):
    assert text_before_reply(output) == prefix


def test_a_judge_that_thinks_unasked_stops_the_run_and_its_fix_works(server, analyze, caplog):
    server.free_reply = completion(R1)
    with pytest.raises(RgLocalError) as caught:
        analyze([planted()], judge=server.url)
    assert r"--reply-prefix $'<think>\n\n</think>\n\n'" in str(caught.value)
    assert not any("topic" in str(chat) for chat in server.chats)

    [regardless] = analyze([planted()], judge=server.url, reply_prefix="")
    assert regardless.status == "ok" and "Check --reply-prefix" in caplog.text
    server.free_reply = completion("yes")
    [fixed] = analyze([planted()], judge=server.url, reply_prefix="<think></think>")
    assert fixed.status == "ok" and fixed.analysis != regardless.analysis
    assert {body["prompt"].rpartition(":")[2] for body in server.completions} == {"<think></think>"}


def test_thinking_that_a_servers_parser_took_out_is_seen(server, analyze):
    server.free_reply["choices"][0]["message"]["reasoning"] = THOUGHTS
    with pytest.raises(RgLocalError, match="does not begin with its reply"):
        analyze([planted()], judge=server.url)
    [result] = analyze([planted()], judge=server.url, thinking_tokens=64)
    assert result.status == "ok"


def test_an_endless_reply_with_no_marker_is_reported(server, analyze, caplog):
    analyze([planted()], "first", judge=server.url)
    assert "had not stopped" not in caplog.text
    server.free_reply = completion(THOUGHTS * 50, "length")
    analyze([planted()], judge=server.url)
    assert "had not stopped after 512 tokens" in caplog.text


def test_a_reply_prefix_is_never_dropped_in_silence(server, analyze):
    with pytest.raises(RgLocalError, match="leave thinking_tokens out"):
        analyze([planted()], judge=server.url, reply_prefix="x", thinking_tokens=8)
    server.fault = lambda path, body: path == "/detokenize" and (404, "")
    with pytest.raises(RgLocalError, match="needs the server's /tokenize and /detokenize"):
        analyze([planted()], judge=server.url, reply_prefix="x")
