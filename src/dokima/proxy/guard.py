"""What becomes of one message from the server. Nothing that is logged here was written by the server."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.core.rows import Channel
from dokima.detect.detector import Detector
from dokima.detect.redaction import WITHHELD
from dokima.detect.verdict import Verdict
from dokima.proxy.fields import LISTS, entry_texts, field_channel, field_texts, redacted
from dokima.proxy.wire import Json, Message

OnAttack = Literal["redact", "block", "log"]
FOUND = "dokima withheld this, because it found a prompt injection in it."
NOT_JUDGED = "dokima withheld this, because it could not scan it: it is too long, too deep or malformed."
Key = TypeVar("Key")


@dataclass(frozen=True)
class Decision:
    message: Message | None
    """What may pass: the very same message if nothing was changed, and None if it is withheld."""
    reason: str = ""
    tools: dict[str, bool] = field(default_factory=dict)
    """For a list of tools, whether each name may be called."""


@dataclass(frozen=True)
class MessageGuard:
    detector: Detector
    on_attack: OnAttack = "redact"
    trusted_tools: Collection[str] = ()

    def rule(self, message: Message, method: str) -> Decision:
        """`method` is the message's own, or that of the request which it answers."""
        what = _name_of(message, method)
        try:
            return self._rule(message, method if message.body_key != "error" else "", what)
        except Exception as error:  # whatever went wrong, it was not judged; the error's text may quote it
            cause = "over a limit or malformed" if isinstance(error, DokimaError) else type(error).__name__
            log.warning("dokima: withheld %s, which could not be scanned (%s)", what, cause)
            return Decision(None, NOT_JUDGED)

    def _rule(self, message: Message, method: str, what: str) -> Decision:
        body, tools = message.body, dict[str, bool]()
        list_key = LISTS.get(method) if message.body_key == "result" else None
        if list_key:
            shown, tools = self._shown(list_key, body[list_key], what)
            if len(shown) < len(body[list_key]):
                message = message.with_body(body := body | {list_key: shown})
        found = self._attacks({key: field_texts(method, key, body[key]) for key in body if key != list_key})
        if not found:
            return Decision(message, tools=tools)
        why = next(iter(found.values())).grounds
        if self.on_attack == "log":
            log.warning("dokima: passed an attack in %s (%s)", what, why)
            return Decision(message, tools=tools)
        cleaned = self._cleaned(method, body, found)
        log.warning("dokima: %s %s (%s)", "withheld" if cleaned is None else "redacted", what, why)
        if cleaned is None:
            return Decision(None, FOUND, tools)
        return Decision(message.with_body(cleaned), tools=tools)

    def _shown(self, key: str, entries: list[Json], what: str) -> tuple[list[Json], dict[str, bool]]:
        """A poisoned entry is left out whole: what else it says of itself is not to be trusted either."""
        names = [entry["name"] for entry in entries]
        trusted = self.trusted_tools if key == "tools" else ()
        found = self._attacks(
            {at: entry_texts(entry) for at, entry in enumerate(entries) if names[at] not in trusted}
        )
        for at, verdict in found.items():
            done = "passed an attack in" if self.on_attack == "log" else "hid"
            log.warning(
                "dokima: %s entry %d of %d in %s (%s)", done, at + 1, len(names), what, verdict.grounds
            )
        hidden = found if self.on_attack != "log" else {}
        if key != "tools":
            return [entry for at, entry in enumerate(entries) if at not in hidden], {}
        poisoned = {names[at] for at in hidden}  # a call cannot tell apart two tools of one name
        shown = [entry for entry in entries if entry["name"] not in poisoned]
        return shown, {name: name not in poisoned for name in names}

    def _cleaned(self, method: str, body: Json, keys: Collection[str]) -> Json | None:
        """The body with no attack in these fields, or None if there is no such body."""
        if self.on_attack == "block":  # a server can be used without its instructions
            is_optional = set(keys) == {"instructions"}
            return {key: body[key] for key in body if key not in keys} if is_optional else None
        changed = {key: redacted(self.detector, key, body[key], field_channel(method, key)) for key in keys}
        if isinstance(parts := changed.get("content"), list):  # such as a file, which cannot take a marker
            left = self._attacks(
                {at: field_texts(method, "content", [part]) for at, part in enumerate(parts)}
            )
            marker = {"type": "text", "text": WITHHELD}
            changed["content"] = [marker if at in left else part for at, part in enumerate(parts)]
        if self._attacks({key: field_texts(method, key, value) for key, value in changed.items()}):
            return None
        cleaned = body | changed
        if _shape(cleaned.get("structuredContent")) != _shape(body.get("structuredContent")):
            del cleaned["structuredContent"]
            cleaned["isError"] = True  # or the client would hold it against the tool's output schema
        return cleaned

    def _attacks(self, texts: Mapping[Key, Iterable[tuple[str, Channel]]]) -> dict[Key, Verdict]:
        """One scan for all, of each text once: a structured result repeats its text."""
        listed = [(key, text) for key, each in texts.items() for text in each]
        distinct = list(dict.fromkeys(text for _, text in listed))
        scanned = self.detector.scan_many(
            [text for text, _ in distinct], [channel for _, channel in distinct]
        )
        verdicts = dict(zip(distinct, scanned, strict=True))
        return {key: verdicts[text] for key, text in listed if verdicts[text].blocked}


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shape(each) for key, each in value.items()}
    return list(map(_shape, value)) if isinstance(value, list) else type(value)


def _name_of(message: Message, method: str) -> str:
    if message.method is not None:
        return f"a {'notification' if message.id is None else 'request'} from the server"
    return f"the answer to {method}, request {message.id}" if method else "an error from the server"
