"""The test request with no grammar. The outputs are model-written, in each model's markers."""

import pytest

from rg_local import RgLocalError
from rg_local.engines.prompting.thinking_check import likely_prefix, text_before_reply
from tests.support.mock_server import completion
from tests.support.scripted import planted

THOUGHTS = "The user wants one word. So I say yes."
R1 = f"<think>\n{THOUGHTS}\n</think>\n\nyes"
CLOSED = "<think>\n\n</think>\n\n"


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
        ("<think>\nSay yes.\n</think>\n\nyes", "<think>\n\n</think>\n\n"),
        ("<think>\n用户要一个词。\n</think>\n\nyes", "<think>\n\n</think>\n\n"),
    ],
)
def test_the_prefix_that_skips_the_thinking(output, prefix):
    assert likely_prefix(output, "stop") == prefix


def test_no_prefix_is_guessed_that_would_open_the_thinking():
    assert likely_prefix(f"<reason>\n{THOUGHTS}", "length") is None
    assert likely_prefix(f"<|channel|>analysis<|message|>{THOUGHTS}", "length") is None
    assert likely_prefix(f"[THINK]{THOUGHTS}", "length") == "[THINK][/THINK]"


@pytest.mark.parametrize(
    "output",
    ["yes", "Yes, of course!<|end_message|>", '"Yes."<|im_end|>\n<|im_start|>user\nThanks', ""],
)
def test_a_plain_reply_passes(output):
    assert text_before_reply(output) is None


def test_a_judge_that_thinks_unasked_stops_the_run_until_its_prefix_works(server, analyze, caplog):
    def thinks_unless_closed(path, body):
        if path == "/v1/completions" and str(body["prompt"]).endswith(CLOSED):
            server.free_reply = completion("yes")

    server.fault = thinks_unless_closed
    server.free_reply = completion(R1)
    with pytest.raises(RgLocalError) as caught:
        analyze([planted()], judge=server.url)
    assert f"--reply-prefix ${CLOSED!r}" in str(caught.value)
    with pytest.raises(RgLocalError, match="does not begin with its reply"):
        analyze([planted()], judge=server.url, reply_prefix="<wrong>")
    assert not any("topic" in str(chat) for chat in server.chats)

    [regardless] = analyze([planted()], judge=server.url, reply_prefix="")
    assert regardless.status == "ok" and "does not begin with its reply" in caplog.text
    [fixed] = analyze([planted()], judge=server.url, reply_prefix=CLOSED)
    assert fixed.status == "ok" and fixed.analysis != regardless.analysis
    assert server.completions[-1]["prompt"].endswith(CLOSED)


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
