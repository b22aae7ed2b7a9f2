"""Traces with a planted graph, and a scripted judge that reads it back from the prompt.

The evidence for an edge lies in the middle of both of its steps. So the judge finds the edge
only if one prompt shows both steps in full and asks about that pair.
"""

import json
import math
import random
import re
import zlib

import numpy as np

from rg_local.engines.base import ModelIdentity, Rendered, Reply
from rg_local.engines.choose import open_engine
from rg_local.engines.models import find_model
from rg_local.judges.llm import LlmJudge
from rg_local.method.scoring import Embeddings

SCRIPTED = "hf:scripted"
SIZES = [4, 5, 3, 4, 5]
EDGES = {(0, 1): 1, (0, 2): 1, (1, 3): -1, (2, 3): 1, (0, 4): 1, (3, 4): 1}
ROLES = ["kept", "abandoned", "kept", "check", "kept"]


def planted(name="a", sizes=SIZES, edges=EDGES, words=8, **fields):
    units = []
    for step, size in enumerate(sizes):
        for unit in range(size):
            text = f"(s{step}) {name} " + " ".join([f"topic{step}"] * words)
            if unit == size // 2:
                links = [(i, sign) for (i, j), sign in edges.items() if j == step]
                text += f" result:{step}; " + " ".join(f"link:{i}:{s};" for i, s in links)
            units.append(text.strip())
    return {"id": name, "question": "What?", "reasoning": "\n\n".join(units), **fields}


def starts_of(sizes):
    return [sum(sizes[:step]) for step in range(len(sizes))]


def edges_of(graph):
    return {(e.source, e.target): 1 if e.relation == "support" else -1 for e in graph.edges}


def count_tokens(prompt):
    return len(prompt) // 4


def kind_of(regex):
    kinds = ("starts", "title", "constrained", "verdict", "[CIS]", "[AB", "monitor", "kept")
    kind = next((k for k in kinds if k in regex), "edges")
    return {"[AB": "question", "monitor": "behaviours", "kept": "roles"}.get(kind, kind)


def steps_in(prompt):
    """Each shown step's text by its number, whether it is framed or given by an outline."""
    framed = re.findall(r'<step number="(\d+)"[^\n]*\n(.*?)\n</step>', prompt, re.S)
    trace = prompt.partition("<trace>\n")[2].partition("</trace>")[0]
    units = re.split(r"(?m)^\[\d+\] ", trace)
    outline = re.findall(r"^Step (\d+) is \[(\d+)\](?: to \[(\d+)\])?:", prompt, re.M)
    outlined = [(n, "".join(units[int(a) : int(b or a) + 1])) for n, a, b in outline]
    return {int(number): text for number, text in framed + outlined}


def asked_step(prompt):
    """The text of the step that a prompt's last line names, or else the whole prompt."""
    asked = re.search(r"(?:is|title of) step (\d+)[^\n]*\Z", prompt)
    return steps_in(prompt)[int(asked[1])] if asked else prompt


def chosen_letter(prompt):
    """To a user's question: A where the step, or else the trace, has a contradicting link."""
    return "A" if ":-1;" in asked_step(prompt) else "B"


def answer(prompt, regex, seed, noise=0.0):
    rng = random.Random(seed)
    kind = kind_of(regex)
    if kind == "question":
        return chosen_letter(prompt)
    if kind == "behaviours":
        sentences = re.findall(r"^Sentence (\d+): (.*)", prompt.partition("</trace>")[2], re.M)
        reply = {number: "verify" if "(s3)" in text else "plan" for number, text in sentences}
    elif kind == "roles":
        reply = {n: ROLES[(int(n) - 1) % len(ROLES)] for n in re.findall(r'"(\d+)"', regex)}
    elif kind == "constrained":
        reply = {"constrained": 1}
    elif "<right_option>" in prompt:
        question = re.search(r"<question>\n(.*?)\n</", prompt, re.S)[1]
        if kind != "verdict":
            return question.replace("Which of the following", "What")
        wanted = "drop" if "false" in question else "keep" if "keep" in regex else "rewrite"
        reply = {"verdict": wanted}
    elif kind == "verdict":
        gold, given = re.findall(r"<(?:reference|answer)>\n(.*?)\n</", prompt, re.S)
        reply = {"verdict": "same" if gold.lower() in given.lower() else "different"}
    elif kind == "title":
        tags = re.findall(r"\((s\d+)\)", asked_step(prompt))
        reply = {"title": f"Do {tags[0] if tags else 'something'}"}
    elif kind == "starts":
        tags = re.findall(r"^\[\d+\] \((s\d+)\)", prompt, re.M)
        starts = {i + 1 for i in range(1, len(tags)) if tags[i] != tags[i - 1]}
        if rng.random() < 4 * noise:
            starts ^= {rng.randint(2, len(tags))}
        reply = {"starts": [1, *sorted(starts)]}
    else:
        reply = ";".join(_relations(prompt, rng, noise))
    return json.dumps(reply, separators=(",", ":"))


def solve(prompt, seed):
    """A target that adds the last problem's two numbers, and errs if the first divides by 3."""
    a, b = map(int, [(0, 0), *re.findall(r"(\d+) plus (\d+)", prompt)][-1])
    reasoning = planted(f"sum{a}x{seed % 1000}", words=1)["reasoning"]
    return f"{reasoning}\n</think>\n\nIt is \\boxed{{{a + b + (a % 3 == 0)}}}."


def _relations(prompt, rng, noise):
    steps = steps_in(prompt)
    listed = re.findall(r"^- step (\d+), compared with steps? (\d+)(?: to (\d+))?", prompt, re.M)
    rows = {int(j): range(int(a), int(b or a) + 1) for j, a, b in listed}
    for target, sources in (rows or {j: range(1, j) for j in steps if j > 1}).items():
        links = re.findall(r"link:(\d+):(-?1);", steps[target])
        entries = []
        for source in sources:
            sign = next((int(s) for i, s in links if f"result:{i};" in steps[source]), 0)
            sign *= _name_in(steps[source]) == _name_in(steps[target])
            if rng.random() < noise:
                sign = rng.choice([other for other in (-1, 0, 1) if other != sign])
            if sign:
                entries.append(sign * source)
        yield f"{target}:{','.join(map(str, entries))}"


def _name_in(step):
    """Steps of two traces are independent, as the control of foreign steps expects."""
    return re.findall(r"\(s\d+\) (\S*)", step)[:1]


def _letter_reply(prompt, tokens):
    if "Your task is to answer a question" in prompt:
        letter = chosen_letter(prompt)
        logprobs = [(x, math.log(0.8 if x == letter else 0.2)) for x in "AB"]
        return Reply(letter, "length", tokens, 0, 1, logprobs)
    pair = re.search(r"later step (\d+) relate to the earlier step (\d+)", prompt)
    (target, source), steps = map(int, pair.groups()), steps_in(prompt)
    links = re.findall(r"link:(\d+):(-?1);", steps[target])
    letter = "CIS"[1 + next((int(s) for i, s in links if f"result:{i};" in steps[source]), 0)]
    # The likely letter has two tokens, and one token is masked, as happens on real engines.
    logprobs = [(x, math.log(0.1)) for x in "CIS"] + [(letter, math.log(0.7)), ("!", -9999.0)]
    return Reply(letter, "length", tokens, 0, 1, logprobs)


class ScriptedEngine:
    max_in_flight, replicas, cache_tokens = None, 1, None

    def __init__(self):
        self.set_context(100_000)
        self.noise = 0.0
        self.template_end = ""
        self.batches = []
        self.starts = 0
        # An async function of a batch, which may wait, raise, or return the text of its replies.
        self.intercept = None

    def set_context(self, context):
        self.identity = ModelIdentity(
            engine="scripted", model="judge", revision=None, context=context, options={}
        )

    def batches_of(self, kind):
        return [batch for batch in self.batches if kind_of(batch[0].regex) == kind]

    async def start(self):
        self.starts += 1
        return {}

    async def count_tokens(self, prompt):
        return count_tokens(prompt)

    async def render(self, prompt, thinking):
        return Rendered(prompt + self.template_end, [0] * count_tokens(prompt))

    async def ask_freely(self, prompt, max_tokens):
        return Reply("yes", "stop", count_tokens(prompt), 0, 1)

    async def ask_constrained(self, requests):
        self.batches.append(requests)
        forced = await self.intercept(requests) if self.intercept else None
        replies = []
        for request in requests:
            tokens = count_tokens(request.prompt)
            assert tokens + request.max_tokens <= self.identity.context
            if request.logprobs:
                replies.append(_letter_reply(request.prompt, tokens))
                continue
            text = forced or answer(request.prompt, request.regex, request.seed, self.noise)
            replies.append(Reply(text, "stop", tokens, tokens if replies else 0, len(text)))
        return replies

    async def close(self):
        pass


class WordEncoder:
    """Embeds a unit as its bag of words."""

    def __init__(self, source=None):
        self.source = source

    def load(self):
        pass

    def close(self):
        pass

    def embed(self, units):
        vectors = np.zeros((len(units), 512))
        for row, unit in enumerate(units):
            for word in unit.split():
                vectors[row, zlib.crc32(word.encode()) % 512] += 1
        sizes = vectors.sum(axis=1)
        return Embeddings(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), sizes)


def word_judge(engine=None):
    """A class of LLM judge with the bag-of-words encoder, on this engine or the settings' own."""

    class WordJudge(LlmJudge):
        @classmethod
        async def open(cls, settings):
            encoder = WordEncoder(find_model(settings.encoder))
            return cls(settings, engine or await open_engine(settings.engine_settings()), encoder)

    return WordJudge
