"""Any server with OpenAI's chat completions API: vLLM, Ollama, llama.cpp and others."""

import os
from collections.abc import Collection
from functools import partial

import httpx
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from dokima.core.errors import DokimaError
from dokima.core.http import fits_a_header, is_loopback
from dokima.corpus.translation.calls import TIMEOUT_SECONDS, CallFailed, Ending, Reply, Request, TokenUsage
from dokima.corpus.translation.parameters import Parameters

# Not OPENAI_API_KEY, which would go to whichever server is named.
KEY_VARIABLE = "DOKIMA_TRANSLATE_KEY"
_ENDINGS: dict[str | None, Ending] = {"length": "cut off", "abort": "cut off", "content_filter": "filtered"}


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part | str] | None = None
    refusal: str | None = None

    @property
    def parts(self) -> list[_Part]:
        listed = self.content if isinstance(self.content, list) else [self.content or ""]
        return [_Part(text=part) if isinstance(part, str) else part for part in listed]

    @property
    def text(self) -> str | None:
        """Reasoning comes in parts of other types."""
        if self.content is None:
            return None
        return "".join(part.text or "" for part in self.parts if part.type in ("text", "output_text"))

    @property
    def refuses(self) -> bool:
        return bool(self.refusal) or any(part.type == "refusal" for part in self.parts)


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt = 0
    completion_tokens: NonNegativeInt = 0


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise DokimaError("--server takes an address such as http://127.0.0.1:8080/v1")
    base = address.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return address.copy_with(path=f"{base}/chat/completions")


def is_local(url: str) -> bool:
    return is_loopback(_address(url).host)


class Server:
    via = "an OpenAI-compatible server"

    def __init__(self, model: str, url: str) -> None:
        self._model, self._url, self._key = model, _address(url), os.environ.get(KEY_VARIABLE, "").strip()
        if not fits_a_header(self._key):
            raise DokimaError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        self._parameters = Parameters("temperature", "max_tokens")
        self.client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(TIMEOUT_SECONDS, connect=10),
            limits=httpx.Limits(max_connections=None),
            trust_env=not is_local(url),  # a proxy has another loopback than ours
        )

    def ask(self, request: Request) -> Reply:
        return self._parameters.ask(partial(self._send, request))

    def _send(self, request: Request, avoided: Collection[str]) -> Reply:
        # The spending cap rests on this limit, so it is sent under one name or the other.
        limit = "max_completion_tokens" if "max_tokens" in avoided else "max_tokens"
        body = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": request.user},
            ],
            limit: request.most.output,
            **({} if "temperature" in avoided else {"temperature": request.temperature}),
        }
        try:
            response = self.client.post(self._url, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise CallFailed(f"cannot connect to {self._url.host} ({error})", 503) from None
        except httpx.HTTPError as error:
            raise CallFailed(f"no whole answer came ({error!r})", None) from None
        if response.status_code == 400 and '"content_filter"' in response.text:  # how Azure refuses
            return Reply(None, "filtered")
        if not response.is_success:
            said = response.text.replace(self._key, "[key]") if self._key else response.text
            raise CallFailed(f"status {response.status_code}: {' '.join(said.split())}", response.status_code)
        return _reply(response.content)


def _reply(content: bytes) -> Reply:
    try:
        completion = _Completion.model_validate_json(content)
    except ValidationError:
        raise CallFailed("the answer is not a chat completion", 200) from None
    choice, usage = completion.choices[0], completion.usage
    ending = "filtered" if choice.message.refuses else _ENDINGS.get(choice.finish_reason, "complete")
    used = TokenUsage(usage.prompt_tokens, usage.completion_tokens) if usage and usage.prompt_tokens else None
    return Reply(choice.message.text, ending, used)
