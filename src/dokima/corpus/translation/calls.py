"""One call to a model, whatever the back end: what is asked, what comes back, and how it can fail."""

from dataclasses import dataclass
from typing import Literal, Protocol

from dokima.core.files import package_toml
from dokima.core.hashing import digest

WORDING = package_toml("translation.toml")
TIMEOUT_SECONDS = 300
Ending = Literal["complete", "cut off", "filtered"]


@dataclass(frozen=True)
class TokenUsage:
    input: int
    output: int


@dataclass(frozen=True)
class Request:
    text: str
    locale: str
    prompt: str
    reasoning_tokens: int = 0
    temperature: float = 0.0

    @property
    def tag(self) -> str:
        """It follows from the text, so the text cannot hold it and close it early."""
        return f"text-{digest(self.text)[:8]}"

    @property
    def system(self) -> str:
        language = WORDING["languages"].get(self.locale, f"the one with ISO 639-1 code {self.locale}")
        return str(WORDING["instruction"].format(prompt=self.prompt, language=language, tag=self.tag))

    @property
    def user(self) -> str:
        return f"<{self.tag}>\n{self.text}\n</{self.tag}>"

    @property
    def likely(self) -> TokenUsage:
        """English runs at about four bytes a token, and its translations take half as many tokens again."""
        return TokenUsage(
            len((self.system + self.user).encode()) // 4 + 16, len(self.text.encode()) * 3 // 8 + 8
        )

    @property
    def most(self) -> TokenUsage:
        """No token is shorter than a byte, 64 covers a chat template, and the server enforces the output."""
        sent = len((self.system + self.user).encode())
        return TokenUsage(sent + 64, len(self.text.encode()) + 64 + self.reasoning_tokens)


@dataclass(frozen=True)
class Reply:
    text: str | None
    ending: Ending = "complete"
    used: TokenUsage | None = None


class CallFailed(Exception):
    """No reply came. `status` is HTTP's, or None if the line broke and the model may have run."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message[:400])
        self.may_pass = status is None or status in (408, 424, 429) or status >= 500
        self.may_be_billed = status in (None, 200, 408, 504)
        self.invalid = status in (400, 422)
        self.hopeless = status in (401, 403, 404, 405) or 300 <= (status or 0) < 400


class Backend(Protocol):
    via: str
    """For provenance, which is published: it names no address."""

    def ask(self, request: Request) -> Reply:
        """At most one attempt that may be billed, so that the caller can account for each."""
