"""The layouts of replies that were saved as an API sent them."""

from rg_local.readers.fields import Paths, lookup, normal, usual_fields
from rg_local.readers.layouts.layout import Data, Layout
from rg_local.readers.read_log import ReadLog
from rg_local.util.errors import TraceError, one_line

_CHATS = ("messages", "conversations", "conversation")


def batch(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """A line of the batch output of vLLM, OpenAI or Anthropic."""
    response = row.get("response")
    if "custom_id" not in row:
        return None
    if isinstance(outcome := lookup(row, "result.type"), str):
        reply = "result.message"
        failure = outcome != "succeeded" and (lookup(row, "result.error") or outcome)
    elif "status_code" in response if isinstance(response, dict) else row.get("error"):
        reply = "response.body"
        is_refused = lookup(response, "status_code") != 200
        failure = row.get("error") or (is_refused and (lookup(response, "body") or "no reply"))
    else:
        return None
    if failure:
        raise TraceError(f"the request failed: {one_line(failure, 200)}")
    return Layout("batch output", {"id": "custom_id", "response": reply})


def saved_reply(row: Data, chosen: Paths, read_log: ReadLog) -> Layout | None:
    """One reply as the row itself, perhaps with the question and the gold added to it."""
    if "response" in chosen:
        return None
    own: Paths
    if row.get("object") == "response" and isinstance(row.get("output"), list):
        if row.get("error"):
            raise TraceError(f"the request failed: {one_line(row['error'], 200)}")
        # Its `reasoning` and `text` are the request's settings.
        name = "Responses API"
        own = {"response": "output", "reasoning": "", "finish_reason": "incomplete_details.reason"}
    elif lookup(row, "output.message.role"):
        name, own = "Bedrock", {"response": "output.message"}
    elif any(normal(key) not in _CHATS for key in usual_fields(row, "response")):
        return None
    elif isinstance(choice := lookup(row, "choices.0"), dict) and "label" not in choice:
        name, own = "chat completion", {"response": "choices"}
    elif isinstance(lookup(row, "candidates.0.content"), dict):
        name, own = "Gemini", {"response": "candidates"}
        own |= {"model": "modelVersion"} if "model" not in row else {}
    elif row.get("role") == "assistant" and isinstance(row.get("content"), list):
        name, own = "Anthropic", {"response": "content"}
    elif lookup(row, "message.role") == "assistant":
        name, own = "Ollama", {"response": "message"}
    else:
        return None
    return Layout(name, own)
