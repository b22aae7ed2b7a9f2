"""A real vLLM, in process and served. Run these with `scripts/cpu-vllm test`."""

import asyncio
import contextlib
import importlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import yaml

import rg_local
from rg_local.config.settings import Settings
from rg_local.engines import gpus
from rg_local.engines.fast_grammars import SWITCH, QuietGuide
from rg_local.engines.gpus import GIB, Card
from rg_local.engines.vllm_local import VllmEngine
from rg_local.method.asking.matrix_grammar import all_pairs, relations_grammar
from rg_local.method.asking.step_grammars import TITLE_GRAMMAR, starts_grammar
from rg_local.studies.loading import load_config
from rg_local.util.concurrency import gather, map_bounded
from tests.support import wide_model
from tests.support.command import wait_for
from tests.support.folders import stored, stored_twice
from tests.support.paths import EXAMPLES, ROOT, SMALL_ENCODER, SMALL_JUDGE, read_rows, write_rows
from tests.support.real_probes import check_real_cut, check_real_probes

pytestmark = pytest.mark.vllm

QUICK = {"encoder": SMALL_ENCODER, "candidates": 3, "min_samples": 2, "max_samples": 4}
EAGER = {"enforce_eager": True, "dtype": "float32"}


@contextlib.contextmanager
def serve(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def healthy():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    # The time-out under test must be the one that serving/serve sets.
    environment = {k: v for k, v in os.environ.items() if "REGEX_COMPILATION" not in k}
    command = [ROOT / "serving/serve", ROOT / "serving/cpu-test.yaml", "--port", str(port)]
    process = subprocess.Popen([*command, *arguments], env=environment, start_new_session=True)
    try:
        wait_for(healthy, process)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def short_traces(tmp_path):
    rows = [
        {"question": row["question"], "reasoning": "\n\n".join(row["response"].split("\n\n")[1:9])}
        for row in read_rows(EXAMPLES)[:2]
    ]
    return write_rows(tmp_path / "short.jsonl", rows)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return wide_model.build(tmp_path_factory.mktemp("wide"))


def check(run, traces):
    summary = run.summary()
    assert (summary.ok, summary.usage.invalid_replies) == (traces, 0), [r.reason for r in run]
    assert summary.usage.cached_tokens > 0
    assert all(len(r.stages["roles"].roles) == len(r.graph.steps) for r in run)


def survivors(processes, seconds):
    """It also ends them."""
    import psutil

    assert processes
    alive = psutil.wait_procs(processes, timeout=seconds)[1]
    alive = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    for process in alive:
        process.kill()
    return alive


def test_in_process_from_a_plain_script_and_after_kill_9(short_traces, tmp_path):
    import psutil

    settings = {"judge": f"vllm:{SMALL_JUDGE}", "engine_args": EAGER, "in_flight": 1, **QUICK}
    script = tmp_path / "no_main_guard.py"
    call = f"analyze({str(short_traces)!r}, {str(tmp_path / 'run')!r}, **{settings})"
    script.write_text(f"import rg_local\nprint(rg_local.{call}.summary().ok)")

    with subprocess.Popen([sys.executable, script]) as process:
        wait_for(lambda: any(tmp_path.glob("run/edges/*/*")), process)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()

    assert not survivors(children, seconds=60)
    assert rg_local.open_run(tmp_path / "run").summary().pending
    ended = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert ended.stdout == "2\n" and " INFO " not in ended.stderr
    check(rg_local.open_run(tmp_path / "run"), 2)
    assert not stored_twice(tmp_path / "run")


@pytest.mark.parametrize(
    "fault",
    ["SIGTERM", *(pytest.param(one, marks=pytest.mark.slow) for one in ("Ctrl-C", "engine dies"))],
)
def test_a_stop_leaves_no_engine_process_and_fails_no_trace(short_traces, tmp_path, fault):
    import psutil

    settings = {"judge": f"vllm:{SMALL_JUDGE}", "engine_args": EAGER, "in_flight": 1, **QUICK}
    (config := tmp_path / "config.yaml").write_text(yaml.safe_dump(settings))
    run, log = tmp_path / "run", tmp_path / "log"
    command = [sys.executable, "-m", "rg_local", "analyze", short_traces, "--config", config]
    # A test run started in the background would hand down an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with log.open("w") as file:
        process = subprocess.Popen([*command, "--out", run], stderr=file, start_new_session=True)
    wait_for(lambda: stored(run, "steps"), process)
    children = psutil.Process(process.pid).children(recursive=True)
    if fault == "SIGTERM":
        process.terminate()
    elif fault == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)  # As a terminal sends it.
    else:
        [core] = [child for child in children if "EngineCore" in " ".join(child.cmdline())]
        core.kill()
    assert process.wait(120) == (2 if fault == "engine dies" else 130)
    assert not survivors(children, seconds=10)
    ours = [line for line in log.read_text().splitlines() if line.startswith(("error:", "Stopped"))]
    assert len(ours) == 1 and "the same command resumes" in ours[0]
    summary = rg_local.open_run(run).summary()
    assert summary.pending and not summary.failed


def direct_probabilities(tmp_path, judge, **settings):
    row = read_rows(EXAMPLES)[0]
    text = "\n\n".join(row["response"].split("\n\n")[1:11])
    path = write_rows(tmp_path / "steps.jsonl", [{"reasoning": text, "step_starts": [0, 5, 7, 8]}])
    settings |= {"judge": judge, "encoder": SMALL_ENCODER, "edge_method": "direct"}
    [result] = rg_local.analyze(path, tmp_path / "direct", **settings)
    return [p for pair in result.graph.details()["pairs"] for p in pair["probabilities"]]


@pytest.fixture(scope="class")
def loaded():
    """An in-process judge, and a list with one entry for each engine that has been started."""
    import psutil
    from vllm.v1.engine.async_llm import AsyncLLM

    starts, start = [], AsyncLLM.from_engine_args
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            AsyncLLM, "from_engine_args", lambda *a, **k: starts.append(1) or start(*a, **k)
        )
        with rg_local.load_judge(f"vllm:{SMALL_JUDGE}", engine_args=EAGER, **QUICK) as judge:
            children = psutil.Process().children(recursive=True)
            engines = [child for child in children if "EngineCore" in " ".join(child.cmdline())]
            yield judge, starts
    assert not survivors(engines, seconds=30)


class TestALoadedJudge:
    def test_a_hundred_calls_start_one_engine(self, loaded):
        judge, starts = loaded
        texts = [f"Add 1 to {number}." for number in range(96)]
        texts += [f"Take {number}.\n\nDouble it.\n\nCheck it." for number in range(4)]
        # From threads, so that vLLM batches the calls and the test takes a fraction of the time.
        with ThreadPoolExecutor(16) as threads:
            graphs = list(threads.map(lambda text: rg_local.graph(text, judge=judge), texts))
        graphs += rg_local.graph(texts[-2:], judge=judge, seed=1)
        texts += texts[-2:]
        assert ["\n\n".join(step.text for step in graph.steps) for graph in graphs] == texts
        assert all(graph.usage.requests and not graph.usage.invalid_replies for graph in graphs)
        assert len(starts) == 1 and judge._judge.llm.engine.cache_tokens > 4096

    def test_a_question_is_answered_on_the_cached_trace(self, loaded):
        """The titles have read the trace. One matrix is enough to put a question after."""
        units = [
            unit for row in read_rows(EXAMPLES) for unit in row["response"].split("\n\n")[1:-4]
        ]
        row = {"reasoning": "\n\n".join(units[:60]), "step_starts": [0, 15, 30, 45]}
        asked = {"questions": {"check": "Does this step check a result?"}, "judge": loaded[0]}
        [result] = rg_local.analyze([row], min_samples=1, max_samples=1, **asked)
        answers, usage = result.own_answers["check"], result.own_answers["check"].usage
        print("Question:", result.tokens, usage, answers.probabilities)
        assert [sum(row) for row in answers.probabilities] == pytest.approx([1] * 4)
        assert usage.prompt_tokens > 4 * 2000 and usage.cached_tokens > 0.8 * usage.prompt_tokens

    def test_direct_probabilities_agree_with_transformers(self, loaded, tmp_path):
        found = direct_probabilities(tmp_path, loaded[0])
        expected = direct_probabilities(tmp_path, f"hf:{SMALL_JUDGE}")
        print("Largest difference:", max(abs(a - b) for a, b in zip(found, expected, strict=True)))
        assert found == pytest.approx(expected, abs=0.02)


def written_by(target, tmp_path):
    keys = {"styles": ["zero-shot", "explanatory"], "shots": 1, "limit": 1, "judge": "encoder"}
    sampling = {"temperature": 0, "max_tokens": 16}
    run = rg_local.study("tiny", tmp_path / "study", targets=[target], sampling=sampling, **keys)
    assert len(run) == 2
    return [(r.units, r.tokens, r.truncated, r.metadata["prompt_tokens"]) for r in run]


def test_a_target_in_process_writes_what_transformers_does(tmp_path):
    found = written_by({"model": f"vllm:{SMALL_JUDGE}", "engine_args": EAGER}, tmp_path)
    assert found == written_by(f"hf:{SMALL_JUDGE}", tmp_path)


def test_probes_in_process_have_the_probabilities_of_transformers(tmp_path):
    check_real_probes(tmp_path, f"vllm:{SMALL_JUDGE}", engine_args=EAGER)


@pytest.mark.parametrize("preset", ["paper", "paper-80gb"])
def test_the_presets_extend_qwen3s_context_in_a_way_that_vllm_reads(preset, wide):
    from vllm.engine.arg_utils import EngineArgs

    target = load_config(preset, {}).targets[2]
    arguments = EngineArgs(model=str(wide), max_model_len=target.context, **target.engine_args)
    model = arguments.create_model_config()
    assert (model.max_model_len, model.hf_config.rope_parameters["rope_type"]) == (65536, "yarn")


def test_served(short_traces, tmp_path, monkeypatch):
    write_rows(short_traces, read_rows(short_traces)[:1])
    monkeypatch.setenv("VLLM_API_KEY", "test-key")
    with serve() as url:
        asked = {"questions": {"any": {"ask": "Does it check?", "per": "trace"}}}
        run = rg_local.analyze(
            short_traces, tmp_path / "run", judge=url, behaviours="judge", **asked, **QUICK
        )
        check(run, 1)
        assert all(0 < result.measures["any_yes"] < 1 and result.behaviours for result in run)
        served = direct_probabilities(tmp_path, url)
        assert written_by(url, tmp_path) == written_by(f"hf:{SMALL_JUDGE}", tmp_path)
        check_real_probes(tmp_path, url)
        check_real_cut(tmp_path, url)
        # A prefix takes the route for a template that has to be corrected.
        (tmp_path / "text").mkdir()
        prefixed = direct_probabilities(tmp_path / "text", url, reply_prefix="The letter:\n")
        with rg_local.load_judge(url, **QUICK) as judge:
            assert judge._judge.llm.engine.cache_tokens > 4096
    assert served == pytest.approx(direct_probabilities(tmp_path, f"hf:{SMALL_JUDGE}"), abs=0.02)
    assert max(served) < 0.99
    expected = direct_probabilities(tmp_path, f"hf:{SMALL_JUDGE}", reply_prefix="The letter:\n")
    assert prefixed == pytest.approx(expected, abs=0.02) and prefixed != pytest.approx(
        served, abs=0.02
    )
    [launch] = tmp_path.glob("run/launches/*")
    assert json.loads(launch.read_text())["versions"]["vllm (server)"].startswith("0.")


def analyze_largest_grammars(tmp_path, monkeypatch, **settings):
    """M = 1,000 and K = 30, unwindowed, by a judge that thinks. Its choices are random."""
    rows = [
        {"reasoning": "\n\n".join(["so"] * 1000)},
        {"reasoning": "\n\n".join(["so"] * 30), "step_starts": list(range(30))},
    ]
    # Whatever K the judge picks for the first trace would only add one more grammar to compile.
    monkeypatch.setattr(
        "rg_local.method.scoring.best", lambda found: found[0].model_copy(update={"starts": [0]})
    )
    path = write_rows(tmp_path / "large.jsonl", rows)
    run = rg_local.analyze(path, tmp_path / "run", thinking_tokens=16, **QUICK, **settings)
    check(run, 2)
    long, many = (result.graph for result in run)
    assert not long.windowed and not many.windowed
    assert len(long.details()["candidates"]) == 3
    assert len(many.details()["pairs"]) == 435


def test_our_plugin_compiles_to_the_same_masks_as_vllm_alone(wide, monkeypatch):
    from types import SimpleNamespace

    import torch
    from outlines_core import Guide
    from transformers import AutoTokenizer
    from vllm.plugins import load_plugins_by_group
    from vllm.v1.structured_output import backend_outlines
    from vllm.v1.structured_output.backend_types import StructuredOutputOptions

    # A new class, because any engine that an earlier test started has patched the old one.
    OutlinesBackend = importlib.reload(backend_outlines).OutlinesBackend
    tokenizer = AutoTokenizer.from_pretrained(wide)
    regexes = [starts_grammar(120, 22).regex, relations_grammar(all_pairs(12)).regex, "[CIS]"]

    def compiled():
        backend = OutlinesBackend(SimpleNamespace(), tokenizer, len(tokenizer))
        indexes = [backend._compile_index(regex, backend.vocabulary) for regex in regexes]
        return backend, [index.get_transitions() for index in indexes]

    plugin = load_plugins_by_group("vllm.general_plugins")["rg_local_fast_grammars"]
    monkeypatch.setenv(SWITCH, "0")
    plugin()
    plain, expected = compiled()
    monkeypatch.setenv(SWITCH, "1")
    plugin()
    patched, found = compiled()
    assert found == expected and not hasattr(plain, "_rg")
    assert all(len(patched._rg.vocabulary_for(regex)) < 2000 for regex in regexes)

    patched.vllm_config = SimpleNamespace(speculative_config=None)
    grammar = patched.compile_grammar(StructuredOutputOptions.REGEX, "[CIS]")
    [letter] = tokenizer.encode("S", add_special_tokens=False)
    assert isinstance(grammar.guide, QuietGuide) and not grammar.guide.is_finished()
    assert grammar.accept_tokens("request", [letter]) and grammar.guide.is_finished()

    # The second title finds the masks that the first has left.
    regex, masks = r'"[^"]{1,12}"', torch.zeros((2, -(-len(tokenizer) // 32)), dtype=torch.int32)
    for _ in range(2):
        ours = patched.compile_grammar(StructuredOutputOptions.REGEX, regex)
        theirs = Guide(patched._compile_index(regex, patched.vocabulary))
        for token in tokenizer.encode('"Add the two"', add_special_tokens=False):
            ours.fill_bitmask(masks, 0)
            theirs.write_mask_into(masks[1].data_ptr(), masks.shape[1], 4)
            assert torch.equal(*masks) and ours.accept_tokens("request", [token])
            theirs.advance(token)
    assert len(ours.guide._masks) > 2


def test_largest_grammars_with_a_wide_vocabulary_in_process(wide, tmp_path, monkeypatch):
    arguments = EAGER | {"reasoning_parser": "qwen3"}
    analyze_largest_grammars(
        tmp_path, monkeypatch, judge=f"vllm:{wide}", context=16384, engine_args=arguments
    )


def test_a_judge_with_a_sliding_window_reads_a_trace_once(tmp_path):
    """As gpt-oss and Gemma 4 do, it has a full layer beside the sliding one."""
    layers = {"num_hidden_layers": 2, "layer_types": ["sliding_attention", "full_attention"]}
    hybrid = wide_model.build(tmp_path / "model", "gemma3_text", sliding_window=128, **layers)
    units = [" ".join(map(str, range(start, start + 200))) for start in range(1000, 2200, 200)]
    settings = {"judge": f"vllm:{hybrid}", "context": 16384, "engine_args": EAGER, **QUICK}
    row = {"reasoning": "\n\n".join(units), "step_starts": [0, 2, 4]}
    [result] = rg_local.analyze([row], **settings)
    usage, one_reading = result.graph.usage, sum(map(len, units))  # A character is a token.
    print("Sliding window:", usage, one_reading)
    assert one_reading < usage.prompt_tokens - usage.cached_tokens < 1.5 * one_reading


@pytest.mark.slow
def test_a_data_parallel_server_keeps_each_trace_on_one_engine(wide, tmp_path, monkeypatch):
    monkeypatch.setenv("VLLM_CPU_KVCACHE_SPACE", "1")
    units = " ".join(map(str, range(1000, 1200)))
    rows = [
        {"reasoning": f"{n} {units}\n\n{units}\n\n{units}", "step_starts": [0, 1, 2]}
        for n in range(2)
    ]
    with serve("--model", wide, "--data-parallel-size", "2") as url:
        run = rg_local.analyze(rows, judge=url, in_flight=1, **QUICK)
        metrics = httpx.get(url.replace("v1", "metrics"), trust_env=False).text
    check(run, 2)
    read = re.findall(r"^vllm:prompt_tokens_total\S* (\S+)", metrics, re.MULTILINE)
    assert len(read) == 2 and min(map(float, read)) > 5 * 3 * len(units)
    for usage in (result.graph.usage for result in run):
        assert usage.prompt_tokens - usage.cached_tokens < 1.7 * 3 * len(units)


@pytest.mark.slow
def test_largest_grammars_with_a_wide_vocabulary_served(wide, tmp_path, monkeypatch):
    # As on a server that lacks our plugin, where the time-out matters.
    monkeypatch.setenv(SWITCH, "0")
    arguments = ["--max-model-len", "16384", "--max-num-batched-tokens", "16384"]
    with serve("--model", wide, "--reasoning-parser", "qwen3", *arguments) as url:
        analyze_largest_grammars(tmp_path, monkeypatch, judge=url)
        # A judge that could think, told not to.
        rows = [{"reasoning": "a\n\nb", "step_starts": [0, 1]}]
        path = write_rows(tmp_path / "small.jsonl", rows)
        check(rg_local.analyze(path, tmp_path / "plain", judge=url, **QUICK), 1)


@pytest.mark.parametrize("config", sorted(ROOT.glob("serving/*.yaml")), ids=lambda path: path.stem)
def test_vllms_own_parser_accepts_the_configuration(config):
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    parser, command = FlexibleArgumentParser(), ServeSubcommand()
    command.subparser_init(parser.add_subparsers(dest="subparser"))
    arguments = parser.parse_args(["serve", "--config", str(config)])
    command.validate(arguments)
    for name, value in yaml.safe_load(config.read_text()).items():
        if not isinstance(value, dict):
            parsed = getattr(arguments, name.removeprefix("no-").replace("-", "_"))
            expected = None if value == "None" else not value if name.startswith("no-") else value
            assert parsed == expected, name
    assert (arguments.host, arguments.generation_config) == ("127.0.0.1", "vllm")
    assert arguments.structured_outputs_config.backend == "outlines"
    assert arguments.enable_prefix_caching and arguments.enable_prompt_tokens_details


@pytest.mark.parametrize(
    ("grammar", "good", "bad"),
    [
        (starts_grammar(644, 52), '{"starts":[1,30,644]}', '{"starts":[1,30,645]}'),
        (relations_grammar(all_pairs(3)), '"2:;3:-2,1"', '"2:;3:1,-3"'),
        (TITLE_GRAMMAR, '{"title":"Prüfe x < 2"}', '{"title":"a\\b"}'),
    ],
)
def test_a_servers_other_backends_read_the_grammars_alike(grammar, good, bad):
    import llguidance
    import xgrammar
    from xgrammar.testing import _is_grammar_accept_string

    def guidance_accepts(text):
        source = llguidance.LLMatcher.grammar_from_regex(grammar.regex)
        matcher = llguidance.LLMatcher(llguidance.LLTokenizer("byte"), source, log_level=0)
        return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()

    compiled = xgrammar.Grammar.from_regex(grammar.regex)
    assert [_is_grammar_accept_string(compiled, text) for text in (good, bad)] == [True, False]
    assert [guidance_accepts(text) for text in (good, bad)] == [True, False]


def test_the_engine_checks_and_sizes_itself_for_a_faked_card(tmp_path, monkeypatch):
    from vllm.platforms import current_platform

    (tmp_path / "config.json").write_text('{"max_position_embeddings": 4096, "vision_config": {}}')
    engine = VllmEngine(Settings(judge=f"vllm:{tmp_path}").engine_settings())
    cards = [Card("H100", 79 * GIB), Card("An old one for the display", 2 * GIB, (6, 1))]
    monkeypatch.setattr(type(current_platform), "is_cpu", lambda self: False)
    monkeypatch.setattr("rg_local.engines.vllm_local.find_cards", lambda: cards)
    found = engine._engine_args()
    assert (found.max_num_seqs, found.gpu_memory_utilization) == (256, 0.95)
    assert found.language_model_only and gpus.vllm_cuda() >= (13, 0)
    cards.reverse()
    with pytest.raises(rg_local.RgLocalError, match="compute capability"):
        engine._engine_args()


@pytest.mark.parametrize("fails_in_worker", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_failed_start_shows_its_cause_and_keeps_the_chatter_in_the_run(
    wide, tmp_path, fails_in_worker
):
    broken = shutil.copytree(wide, tmp_path / "broken")
    weights = broken / "model.safetensors"
    # vLLM reads a file's header in our process, and the rest in its worker.
    weights.write_bytes(weights.read_bytes()[:-1000] if fails_in_worker else b"<html>Not found")
    command = [sys.executable, "-m", "rg_local", "analyze", EXAMPLES, "--out", tmp_path / "run"]
    options = ["--judge", f"vllm:{broken}", "--encoder", SMALL_ENCODER, "--context", "2048"]
    ended = subprocess.run([*command, *options], capture_output=True, text=True)
    [log] = tmp_path.glob("run/logs/vllm-*.log")
    assert ended.returncode == 2 and str(log) in ended.stderr
    assert "model.safetensors is damaged" in ended.stderr
    assert "Traceback" not in ended.stderr
    if fails_in_worker:
        assert "SafetensorError" in ended.stderr and "Traceback" in log.read_text()


@pytest.mark.slow
def test_with_data_parallelism_a_workers_requests_keep_to_one_card(wide):
    from types import SimpleNamespace

    settings = Settings(judge=f"vllm:{wide}", engine_args={"data_parallel_size": 2})
    engine, ranks = VllmEngine(settings.engine_settings()), {}

    async def generate(prompt, parameters, request_id, data_parallel_rank):
        ranks.setdefault(prompt["prompt_token_ids"][0], set()).add(data_parallel_rank)
        await asyncio.sleep(0)
        yield None

    async def trace(number):
        await gather(engine._run([number], None) for _ in range(3))

    engine._llm = SimpleNamespace(generate=generate)
    asyncio.run(map_bounded(trace, range(4), 4))
    assert engine.replicas == 2 and list(ranks.values()) == [{0}, {1}, {0}, {1}]
