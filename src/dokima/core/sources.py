"""How a blueprint declares a source: where its files are, how to read them, and on what terms."""

import re
from typing import Annotated, Literal, Self

import jmespath
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from dokima.core.rows import Channel


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _query(expression: str) -> str:
    jmespath.compile(expression)  # its errors are ValueErrors
    return expression


def _replacement(pair: tuple[str, str]) -> tuple[str, str]:
    try:
        re.sub(*pair, "")
    except (re.error, IndexError) as error:
        raise ValueError(f"not a replacement for this expression: {error}") from None
    return pair


Regex = Annotated[str, AfterValidator(_regex)]
Query = Annotated[str, AfterValidator(_query)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]
Lang = Annotated[str, Field(pattern=r"^[a-z]{2}$")]
Format = Literal["csv", "tsv", "xlsx", "parquet", "json", "jsonl", "yaml", "text", "markdown", "mail"]
StandIn = Literal["address", "domain", "word"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Fields(Section):
    """Where a record keeps each value: a column's name, or a JMESPath expression.

    Unless it is given, each is the column of its own name, if there is one. "" means no column.
    """

    text: str = "text"
    label: str | None = None
    family: str | None = None
    channel: str | None = None
    lang: str | None = None
    license: str | None = None
    private: str | None = None
    document: str | None = None
    kind: str | None = None
    span: str | None = None


class Reading(Section):
    files: tuple[str, ...] = ("*",)
    format: Format | None = None
    encoding: str = "utf-8-sig"
    records: Query | None = None
    where: Query | None = None
    extract: Regex | None = None
    join: str | None = None
    path_fields: Regex | None = None
    fields: Fields = Fields()
    not_marks: tuple[str, ...] = ()
    replace: tuple[Annotated[tuple[Regex, str], AfterValidator(_replacement)], ...] = ()


class Fill(Reading):
    """Texts from other files of the same place, put into each of the source's own."""

    slot: str | None = None
    each: Annotated[int, Field(ge=1)] = 1


class Cut(Section):
    min: Count = 200
    max: Annotated[int, Field(ge=20)] = 1200

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max")
        return self


class ByLabel(Section):
    attack: Name
    benign: Name


class Source(Reading):
    name: Name
    role: Literal["pool", "external", "protected"] = "pool"

    path: Annotated[str, Field(min_length=1)] | None = None
    url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    github: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+@[0-9a-f]{40}$")] | None = None
    huggingface: Annotated[str, Field(pattern=r"^[\w.-]+(/[\w.-]+)?@[\w./-]+$")] | None = None
    wheel: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*==[\w.!+-]+$")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None

    family: Name | ByLabel | None = None
    labels: dict[str, Literal["attack", "benign"]] = {}
    channel: Channel = "prompt"
    lang: Lang | None = None
    origin: Literal["natural", "model", "template"] = "natural"
    documents_of: Name | None = None

    fill: Fill | None = None
    cut: Cut | None = None
    keep: Regex | None = None
    drop: Regex | None = None
    drop_payloads: bool = False
    min_chars: Count = 1
    max_chars: Count | None = None
    max_rows: Count | None = None
    vary: dict[Regex, StandIn] = {}

    license: str | None = None
    terms: str | None = None
    credit: str = ""
    via: str = ""
    notice: str = ""
    private: bool = False
    unlicensed: tuple[str, ...] = ()
    verbatim: bool = False
    max_file_share: Share = 1.0

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if sum(place is not None for place in self._places.values()) != 1:
            raise ValueError(f"give exactly one of {', '.join(self._places)}")
        if self.role != "protected" and self.family is None and not self.fields.family:
            raise ValueError("give family, or fields.family")
        if self.sha256 and (self.github or self.huggingface):
            raise ValueError("a repository's files are pinned by `dokima lock`, not by sha256")
        return self

    @property
    def _places(self) -> dict[str, str | None]:
        return {kind: getattr(self, kind) for kind in ("path", "url", "github", "huggingface", "wheel")}

    @property
    def place(self) -> str:
        """Where the files are, as the lock file names it."""
        return next(f"{kind}:{place}" for kind, place in self._places.items() if place is not None)

    @property
    def patterns(self) -> tuple[str, ...]:
        return (*self.files, *(self.fill.files if self.fill else ()))
