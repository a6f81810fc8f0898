"""The words that vendors use in messages, spelt one way."""

from collections.abc import Iterable

from dokima.core.files import package_toml

_FORMS = package_toml("message_forms.toml")


def word(name: object) -> str:
    """`toolUseId`, `tool_use_id` and `tool-use-id` are one word. What is not a string is none."""
    return name.replace("_", "").replace("-", "").lower() if isinstance(name, str) else ""


def _words(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(word, names))


SPEAKERS = _words(_FORMS["speakers"])
TOOL_ROLES = _words(_FORMS["tool_roles"])
KINDS: dict[str, str] = {word(name): kind for kind, names in _FORMS["kinds"].items() for name in names}
CONTENT_KEYS = _words(_FORMS["keys"]["content"])
CALL_KEYS = _words(_FORMS["keys"]["calls"])
ARGUMENT_KEYS = _words(_FORMS["keys"]["arguments"])
JSON_KEYS = _words(_FORMS["keys"]["json"])
ENVELOPE_KEYS = _words(_FORMS["keys"]["envelopes"])
BYTES_KEYS = _words(_FORMS["keys"]["bytes"])
MEDIA_TYPE_KEYS = _words(_FORMS["keys"]["media_types"])
LABEL_KEYS = _words(_FORMS["keys"]["labels"])
TOOL_GROUP_KEYS = _words(_FORMS["tools"]["groups"])
TOOL_GRAMMAR = _words(_FORMS["tools"]["grammar"])
