"""The server engine's handling of faults, against a mock. test_vllm.py has the real server."""

import json
import re
import time
from datetime import date
from itertools import groupby

import pytest

import rg_local
from rg_local import RgLocalError
from tests.support.mock_server import MockServer, completion
from tests.support.scripted import EDGES, edges_of, planted

CHAT = "/v1/chat/completions"


def test_every_sampling_value_is_sent(server, analyze):
    [result] = analyze([planted()], judge=server.url)
    assert edges_of(result.graph) == EDGES
    fixed = {
        "top_p": 1,
        "top_k": 0,
        "min_p": 0,
        "presence_penalty": 0,
        "frequency_penalty": 0,
        "repetition_penalty": 1,
        "chat_template_kwargs": {"enable_thinking": False, "thinking": False},
    }
    assert all(body.items() >= fixed.items() for body in server.chats)
    assert all({"seed", "temperature", "max_tokens"} <= body.keys() for body in server.chats)


def test_unreported_cache_figures_are_unknown_and_not_zero(server, analyze):
    assert "cached: unknown" in str(analyze([planted()], judge=server.url).summary())


def test_open_requests_are_bounded(server, analyze):
    server.delay = 0.02
    analyze([planted("a"), planted("b")], judge=server.url, concurrency=3)
    assert 1 < server.most_open <= 3


def test_the_key_is_sent_and_never_stored(server, analyze, tmp_path, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "s3cret")
    server.fault = lambda path, body: " b " in json.dumps(body) and (400, "bad: Bearer s3cret")
    run = analyze([planted("a"), planted("b")], judge=server.url)
    assert [result.status for result in run] == ["ok", "failed"]
    assert server.keys == {"Bearer s3cret"}
    assert not any("s3cret" in path.read_text() for path in tmp_path.glob("run/**/*.json*"))


def test_a_web_proxy_never_sees_the_traces(server, analyze, monkeypatch):
    proxy = MockServer()
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    analyze([planted()], judge=server.url)
    proxy.stop()
    assert server.chats and not proxy.keys


@pytest.mark.parametrize("status", [429, 500, 503, "hang"])
def test_passing_faults_are_retried(server, analyze, status):
    faults = [status] * 3

    def fault(path, body):
        if path == CHAT and faults:
            if faults.pop() == "hang":
                time.sleep(3)
            return 500 if status == "hang" else status, "busy"

    server.fault = fault
    [result] = analyze([planted()], judge=server.url, timeout=0.5 if status == "hang" else 60)
    assert (result.status, faults) == ("ok", [])


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((500, "oops"), "failed 3 time(s), last with: HTTP 500 oops"),
        ((200, "<html>"), "not JSON"),
        ((200, {"choices": []}), "not vLLM's"),
        ((200, completion(None, "error")), "COMPILATION_TIMEOUT"),
        ((200, completion('{"starts":[1,', "length")), "cuts replies short"),
    ],
)
def test_a_lasting_fault_fails_its_trace_alone(server, analyze, reply, reason):
    server.fault = lambda path, body: path == CHAT and " b " in json.dumps(body) and reply
    bad, good = analyze([planted("b"), planted("a")], judge=server.url, retries=2)
    assert (bad.status, good.status) == ("failed", "ok")
    assert reason in bad.reason


def test_a_server_that_ignores_the_constraint_stops_the_run_at_once(server, analyze):
    server.fault = lambda path, body: path == CHAT and (200, completion("Hello!"))
    with pytest.raises(RgLocalError, match=r"ignores the output constraint.*'Hello!'"):
        analyze([planted()], judge=server.url)


def test_a_run_resumes_on_another_url_after_its_server_dies(server, analyze, tmp_path):
    rows, dying = [planted(name) for name in "abc"], MockServer()

    def die(path, body):
        if " b " in json.dumps(body):
            dying.stop()
            raise ConnectionError

    dying.fault = die
    with pytest.raises(RgLocalError, match="No vLLM server answers"):
        analyze(rows, judge=dying.url, in_flight=1, retries=1)
    assert [r.status for r in rg_local.open_run(tmp_path / "run")] == ["ok", "pending", "pending"]
    assert analyze(rows, judge=server.url).summary().ok == 3
    assert "(s0) a " not in json.dumps(server.chats)


def test_another_model_behind_the_same_alias_is_another_analysis(server, analyze):
    [first] = analyze([planted()], judge=server.url)
    server.models[0]["root"] = "org/other"
    [second] = analyze([planted()], judge=server.url)
    assert first.analysis != second.analysis


def test_a_server_without_tokenize_works_with_a_warning(server, analyze, caplog):
    server.fault = lambda path, body: path == "/tokenize" and (404, "")
    [result] = analyze([planted()], judge=server.url.removesuffix("/v1"))
    assert edges_of(result.graph) == EDGES
    assert "no /tokenize" in caplog.text


def test_mistakes_in_connecting_name_their_fix(server, analyze):
    def error(**settings):
        with pytest.raises(RgLocalError) as caught:
            analyze([planted()], **{"judge": server.url, **settings})
        return str(caught.value)

    assert "Lower --context" in error(context=9000)
    assert "when you start it" in error(engine_args={"dtype": "half"})
    assert "never in the URL" in error(judge=server.url.replace("//", "//me:pw@"))
    server.models.append({"id": "adapter", "root": "org/adapter"})
    assert "--served-model" in error()
    assert "--context" in error(served_model="adapter")
    server.fault = lambda path, body: (401, "")
    assert "VLLM_API_KEY" in error()


def test_each_grammar_is_compiled_by_one_request(server, analyze):
    analyze([planted(name) for name in "abc"], judge=server.url)
    used = {body["structured_outputs"]["regex"] for body in server.chats}
    assert sorted(server.warm_ups) == sorted(used)


def test_an_outage_while_the_model_is_checked_gets_all_retries(server, analyze, monkeypatch):
    monkeypatch.setattr("rg_local.engines.http.FIRST_PAUSE", 0.001)
    outage = [(503, "")] * 3

    def fail_for_a_while(path, body):
        return outage.pop() if path == "/v1/models" and server.chats and outage else None

    server.fault = fail_for_a_while
    [result] = analyze([planted()], judge=server.url, retries=4)
    assert result.status == "ok" and not outage


@pytest.mark.parametrize("reply", [(503, ""), None], ids=["after a failure", "with no failure"])
def test_a_server_that_changes_its_model_stops_the_run(server, analyze, tmp_path, reply):
    def restart(path, body):
        if " b " in json.dumps(body) and server.models[0]["root"] == "org/judge":
            server.models[0]["root"] = "org/other"
            return reply

    server.fault = restart
    with pytest.raises(RgLocalError, match="no longer serves org/judge"):
        analyze([planted("a"), planted("b")], judge=server.url, in_flight=1)
    assert [result.status for result in rg_local.open_run(tmp_path / "run")] == ["ok", "pending"]


def test_labelled_weights_may_move_between_folders(server, analyze):
    def analysis(folder, **settings):
        server.models[0]["root"] = f"/{folder}/model"
        return analyze([planted()], judge=server.url, **settings).summary().analysis

    assert analysis("a") != analysis("b")
    assert analysis("a", revision="v1") == analysis("b", revision="v1")


@pytest.mark.parametrize("method", ["sampled", "direct"])
def test_a_servers_open_thinking_is_closed_and_its_date_fixed(server, analyze, method):
    server.template = lambda prompt: f"^{date.today()} user: {prompt} assistant:<think>\n"
    [result] = analyze([planted()], judge=server.url, edge_method=method)
    assert result.status == "ok" and result.graph.edges and not server.chats
    for body in server.completions:
        assert body["prompt"].startswith("^2026-01-01 user: ") and not body["add_special_tokens"]
        assert body["prompt"].endswith("<think>\n\n</think>\n\n")


def test_a_server_without_detokenize_still_judges(server, analyze):
    server.fault = lambda path, body: path in ("/detokenize", "/metrics") and (403, "forbidden")
    [result] = analyze([planted()], judge=server.url)
    assert result.status == "ok"


def test_a_small_cache_gets_one_trace_after_another(server, analyze):
    def order(out):
        server.chats.clear()
        analyze([planted(f"trace{i}") for i in range(4)], out=out, judge=server.url, max_samples=4)
        prompts = (chat["messages"][0]["content"] for chat in server.chats[1:])
        return [name for name, _ in groupby(re.search(r"trace\d", one)[0] for one in prompts)]

    assert len(order("large")) > 4
    server.metrics = 'vllm:cache_config_info{block_size="16",kv_cache_size_tokens="2048"} 1.0'
    assert order("small") == ["trace0", "trace1", "trace2", "trace3"]


def test_a_trace_beyond_the_limit_of_tokenize_is_windowed(server, analyze):
    """From 0.35, vLLM refuses to count over 131,072 tokens. Here a byte is a token for that."""

    def refuse(path, body):
        text = path == "/tokenize" and (body.get("prompt") or body["messages"][0]["content"])
        return text and len(text.encode()) > 131_072 and (400, "too many tokens")

    server.fault, server.models[0]["max_model_len"] = refuse, 32768
    [result] = analyze([planted(words=1200)], judge=server.url, candidates=1, max_samples=4)
    assert result.status == "ok" and result.graph.windowed


def test_both_tokens_of_a_letter_count_on_the_route_for_corrected_templates(server, analyze):
    server.template = lambda prompt: f"^user: {prompt} assistant:<think>\n"
    [result] = analyze([planted()], judge=server.url, edge_method="direct")
    assert result.graph.details()["pairs"][0]["probabilities"] == pytest.approx([0, 0.2, 0.8])


def data_parallel(server, engines):
    line = 'vllm:cache_config_info{{engine="{}",kv_cache_size_tokens="2048"}} 1.0'
    server.metrics = "\n".join(map(line.format, range(engines)))


def ranks_of_traces(server):
    found = {
        (name[0], rank) for rank, body in server.ranks if (name := re.search(r"trace\d+", body))
    }
    assert len(found) == len(dict(found)), "A trace went to two engines."
    return {rank for _, rank in found}


def test_each_engine_of_a_data_parallel_server_gets_whole_traces(server, analyze):
    rows, quick = [planted(f"trace{i}") for i in range(4)], {"in_flight": 1, "max_samples": 4}
    analyze(rows, "one", judge=server.url, **quick)
    assert ranks_of_traces(server) == {None}
    data_parallel(server, 4)
    server.ranks.clear()
    analyze(rows, judge=server.url, **quick)
    assert ranks_of_traces(server) == {"0", "1", "2", "3"}

    # Workers take the servers in turn, which must not leave every second engine idle.
    other = MockServer()
    for each in (server, other):
        data_parallel(each, 2)
        each.ranks.clear()
    analyze(rows, "two", judge=[server.url, other.url], **quick)
    other.stop()
    assert ranks_of_traces(server) == ranks_of_traces(other) == {"0", "1"}
