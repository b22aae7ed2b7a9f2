"""The parts of a vLLM server's replies that we rely on."""

from typing import TypeVar

from pydantic import BaseModel, Field, ValidationError

from rg_local.util.errors import TraceError, describe_invalid


class Model(BaseModel):
    id: str
    root: str | None = None
    max_model_len: int | None = None


class Models(BaseModel):
    data: list[Model] = Field(min_length=1)


class Count(BaseModel):
    count: int


class Version(BaseModel):
    version: str


class _Message(BaseModel):
    content: str | None = None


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
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage


class Tokens(BaseModel):
    tokens: list[int]


class Text(BaseModel):
    prompt: str


class _TextChoice(BaseModel):
    text: str
    finish_reason: str | None = None


class TextReply(BaseModel):
    choices: list[_TextChoice] = Field(min_length=1)
    usage: _Usage


Shape = TypeVar("Shape", bound=BaseModel)


def parse(shape: type[Shape], body: object) -> Shape:
    try:
        return shape.model_validate(body)
    except ValidationError as error:
        raise TraceError(f"the reply is not vLLM's ({describe_invalid(error)})") from None
