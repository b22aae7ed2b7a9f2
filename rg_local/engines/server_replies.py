"""The parts of a vLLM server's replies that we rely on."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from rg_local.util.errors import TraceError, describe_invalid


class ServedModel(BaseModel):
    """One entry in the reply of /v1/models."""

    id: str
    root: str | None = None
    max_model_len: int | None = None


class Models(BaseModel):
    """The reply of /v1/models."""

    data: list[ServedModel] = Field(min_length=1)


class Count(BaseModel):
    """The token count in the reply of /tokenize."""

    count: int


class Version(BaseModel):
    """The reply of /version."""

    version: str


class _Message(BaseModel):
    content: str | None = None
    reasoning: str | None = None


class _Token(BaseModel):
    token: str
    logprob: float
    top_logprobs: list["_Token"] = []


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    message: _Message
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    prompt_tokens_details: _Details | None = None

    @property
    def cached_tokens(self) -> int | None:
        return (self.prompt_tokens_details or _Details()).cached_tokens


class ChatReply(BaseModel):
    """The reply of /v1/chat/completions."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage


class Tokens(BaseModel):
    """The token ids in the reply of /tokenize."""

    tokens: list[int]


class Text(BaseModel):
    """The reply of /detokenize."""

    prompt: str


_TokenId = Annotated[int, BeforeValidator(lambda name: str(name).removeprefix("token_id:"))]


class _TextLogprobs(BaseModel):
    top_logprobs: list[dict[_TokenId, float] | None] = []


class _TextChoice(BaseModel):
    text: str
    logprobs: _TextLogprobs | None = None
    finish_reason: str | None = None


class TextReply(BaseModel):
    """The reply of /v1/completions."""

    choices: list[_TextChoice] = Field(min_length=1)
    usage: _Usage


class _LogprobsById(BaseModel):
    tokens: list[_TokenId]
    top_logprobs: list[dict[_TokenId, float]]


class _BranchChoice(BaseModel):
    logprobs: _LogprobsById


class BranchCompletion(BaseModel):
    """The reply of /v1/completions to a request with `return_tokens_as_token_ids`."""

    choices: list[_BranchChoice] = Field(min_length=1)
    usage: _Usage


Shape = TypeVar("Shape", bound=BaseModel)


def parse(shape: type[Shape], body: object) -> Shape:
    """Validate a reply's JSON against a model class. Raises TraceError if it does not fit."""
    try:
        return shape.model_validate(body)
    except ValidationError as error:
        raise TraceError(f"the reply is not vLLM's ({describe_invalid(error)})") from None
