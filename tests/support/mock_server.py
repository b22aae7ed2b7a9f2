"""The scripted judge and target behind vLLM's HTTP routes, on loopback, with faults on demand."""

import contextlib
import json
import math
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import believer, scripted

SECOND_S = 0xE000


class MockServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = [{"id": "judge", "root": "org/judge", "max_model_len": 8192}]
        self.chats, self.warm_ups, self.keys = [], [], set()
        # As a target, it has one token for each character.
        self.completions, self.target = [], scripted.solve
        self.template = lambda prompt: f"^user: {prompt} assistant:"
        self.branches, self.next_characters = [], believer.next_characters
        # What it writes as a judge with no grammar, and each judged prompt's data-parallel rank.
        self.free_reply, self.ranks = completion("yes"), []
        self.delay, self.metrics = 0.0, ""
        self.open = self.most_open = 0
        self.lock = threading.Lock()
        # A function of the path and the body, which may return (status, body) in our place.
        self.fault = lambda path, body: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that are killed mid-request are expected."""

    def text_of(self, tokens):
        return "".join(map(chr, tokens)).replace(chr(SECOND_S), "S")

    def branch(self, body):
        prompt = written = self.text_of(body["prompt"])
        self.branches.append(prompt)
        tokens, top = [], []
        for _ in range(body["max_tokens"]):
            chances = {ord(c): p for c, p in self.next_characters(written).items()}
            token = max(chances, key=chances.get)
            wanted = [token, *body["logprob_token_ids"]]
            tokens.append(f"token_id:{token}")
            top.append({f"token_id:{t}": math.log(chances.get(t, 1e-12)) for t in wanted})
            written += chr(token)
            if token in body["stop_token_ids"]:
                break
        return {
            "choices": [{"logprobs": {"tokens": tokens, "top_logprobs": top}}],
            "usage": {"prompt_tokens": len(prompt), "completion_tokens": len(tokens)},
        }

    def complete(self, body):
        if "logprob_token_ids" in body:
            return self.branch(body)
        if "structured_outputs" in body:
            self.completions.append(body)
            regex = body["structured_outputs"]["regex"]
            prompt = body["prompt"].partition(" assistant:")[0]
            text = "S" if body["max_tokens"] == 1 else scripted.answer(prompt, regex, body["seed"])
            # S has a second token, as with byte fallback. By text, vLLM 0.32 keeps only the last.
            top = {ord("S"): math.log(0.7), ord("I"): math.log(0.2), SECOND_S: math.log(0.1)}
            by_id = body.get("return_tokens_as_token_ids")
            top = {f"token_id:{t}" if by_id else self.text_of([t]): p for t, p in top.items()}
            logprobs = {"top_logprobs": [top]} if body.get("logprobs") else None
            choice = {"text": text, "finish_reason": "stop", "logprobs": logprobs}
            return completion(text) | {"choices": [choice]}
        if isinstance(body["prompt"], str):
            text = self.free_reply["choices"][0]["message"]["content"]
            return completion(text) | {"choices": [{"text": text, "finish_reason": "stop"}]}
        prompt = self.text_of(body["prompt"])
        self.completions.append(body | {"prompt": prompt})
        text, limit = self.target(prompt, body["seed"]), body["max_tokens"]
        return {
            "choices": [
                {"text": text[:limit], "finish_reason": "length" if len(text) > limit else "stop"}
            ],
            "usage": {"prompt_tokens": len(prompt), "completion_tokens": len(text[:limit])},
        }

    def respond(self, path, body):
        if fault := self.fault(path, body):
            return fault
        if path == "/v1/models":
            return 200, {"data": self.models}
        if path == "/version":
            return 200, {"version": "0.0"}
        if path == "/metrics":
            return 200, self.metrics
        if path == "/tokenize" and "prompt" in body:
            tokens = [ord(character) for character in body["prompt"]]
            return 200, {"count": scripted.count_tokens(body["prompt"]), "tokens": tokens}
        if path == "/detokenize":
            return 200, {"prompt": self.text_of(body["tokens"])}
        if path == "/v1/completions":
            return 200, self.complete(body)
        prompt = body["messages"][-1]["content"]
        if path == "/tokenize":
            tokens = [ord(character) for character in self.template(prompt)]
            return 200, {"count": scripted.count_tokens(prompt), "tokens": tokens}
        if "structured_outputs" not in body:
            return 200, self.free_reply
        if body["max_tokens"] == 1:
            self.warm_ups.append(body["structured_outputs"]["regex"])
            return 200, completion("{", "length")
        with self.lock:
            self.chats.append(body)
            self.open += 1
            self.most_open = max(self.most_open, self.open)
        time.sleep(self.delay)
        with self.lock:
            self.open -= 1
        text = scripted.answer(prompt, body["structured_outputs"]["regex"], body["seed"], 0.05)
        return 200, completion(text)


def completion(text, finish_reason="stop"):
    return {
        "choices": [{"message": {"content": text}, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.keys.add(self.headers["Authorization"])
        raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if b"structured_outputs" in raw:
            self.server.ranks.append((self.headers["X-data-parallel-rank"], raw.decode()))
        status, body = self.server.respond(self.path, json.loads(raw) if raw else None)
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
