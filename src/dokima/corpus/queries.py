"""JMESPath, made safe for users' files.

Plain JMESPath takes the text "false" for true, and holds that "TRUE" differs from `true` and from 'true'.
Either publishes the rows that a condition was written to keep back.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions
from jmespath.visitor import Options, TreeInterpreter

from dokima.tables.marks import is_blank, mark_kind
from dokima.tables.names import keyword, spelt_like, truth_of

Node = dict[str, Any]
_LOGIC = ("and_expression", "or_expression", "not_expression")
_MAKE_TEXT = ("join", "to_string", "reverse", "keys")


class _Functions(Functions):
    def __init__(self) -> None:
        self.made: list[tuple[Any, list[Any]]] = []

    def call_function(self, function_name: str, resolved_args: list[Any]) -> Any:
        result = super().call_function(function_name, resolved_args)
        if function_name in _MAKE_TEXT:
            self.made.append((result, resolved_args))
        return result


class Searcher(TreeInterpreter):
    def __init__(self) -> None:
        functions = _Functions()
        super().__init__(Options(custom_functions=functions))
        self.made = functions.made
        """Each text that a function made, with what it was made of."""

    def search(self, query: str, content: Any, condition: bool = False) -> Any:
        try:
            return self.visit(_parsed(query, condition), content)
        except TypeError:
            raise JMESPathError("it compares text with a number. Write to_number(FIELD).") from None

    def visit_field(self, node: Node, value: Any) -> Any:
        if not isinstance(value, dict):
            return None
        if node["value"] in value:
            return value[node["value"]]
        return next((value[key] for key in spelt_like(node["value"], map(str, value))), None)

    def visit_truth(self, node: Node, value: Any) -> bool:
        return holds(node["value"], self.visit(node["children"][0], value))

    def visit_comparator(self, node: Node, value: Any) -> Any:
        if node["value"] not in ("eq", "ne"):
            return super().visit_comparator(node, value)
        field, other = sorted(node["children"], key=lambda child: child["type"] == "literal")
        found, wanted = self.visit(field, value), self.visit(other, value)
        if isinstance(wanted, bool) and isinstance(found, str) and found.strip():
            name, sign = _name(field), "==" if node["value"] == "eq" else "!="
            raise JMESPathError(
                f"{name} is the text {found[:40]!r}, which no boolean equals. "
                f"Write {name} {sign} '{str(wanted).lower()}', in plain quotes."
            )
        return _same(found, wanted) == (node["value"] == "eq")


def holds(name: str, value: Any) -> bool:
    """Whether a field that stands alone in a condition meets it."""
    truth, permits = truth_of(value), mark_kind(name.rpartition(".")[2]) == "permits"
    if isinstance(value, str) and value.strip() and (truth is False or (truth is None and permits)):
        raise JMESPathError(
            f"{name} is the text {value[:40]!r}, and any text counts as true. Write {name} == 'true' or "
            f"{name} == 'false'; or {name} != '' if any text will do."
        )
    return not is_blank(value) and bool(value)


def _same(found: Any, wanted: Any) -> bool:
    """A spreadsheet saves true as TRUE and 1 as 1.0, and a CSV file holds both as text."""
    if found == wanted:
        return True
    if (truth := truth_of(wanted)) is not None:
        spelt_out = keyword(wanted) in ("true", "false") or isinstance(found, bool)
        return truth_of(found) is truth and (spelt_out or keyword(found) == keyword(wanted))
    return {type(found), type(wanted)} in ({str, int}, {str, float}) and keyword(found) == keyword(wanted)


@lru_cache(1024)
def _parsed(query: str, condition: bool) -> Node:
    tree = jmespath.compile(query).parsed
    # In `!lang || lang == 'en'` the writer knows that it is text, and "no" is Norwegian.
    texts = {
        _name(child)
        for node in _nodes(tree)
        if node["type"] == "comparator" and any(_is_plain_text(child) for child in node["children"])
        for child in node["children"]
    }
    checked: Node = _with_truth(tree, condition, texts)
    return checked


def _is_plain_text(node: Node) -> bool:
    return node["type"] == "literal" and isinstance(node["value"], str) and truth_of(node["value"]) is None


def _with_truth(node: Any, condition: bool, texts: set[str]) -> Any:
    """A copy of the tree, with a `truth` node around each field that stands for a boolean."""
    if not isinstance(node, dict):  # a slice's children are numbers
        return node
    kind = node["type"]
    children = [
        _with_truth(
            child,
            kind == "not_expression"
            or (condition and kind in _LOGIC)
            or (kind, at) == ("filter_projection", 2),
            texts,
        )
        for at, child in enumerate(node["children"])
    ]
    copy, name = node | {"children": children}, _name(node)
    known_text = name in texts and mark_kind(name) is None
    if condition and kind in ("field", "subexpression", "index_expression") and not known_text:
        return {"type": "truth", "value": name, "children": [copy]}
    return copy


def _nodes(node: Any) -> Iterator[Node]:
    if isinstance(node, dict):
        yield node
        for child in node["children"]:
            yield from _nodes(child)


def _name(node: Node) -> str:
    return ".".join(_fields(node)) or "@"


def _tree(query: str | None) -> Node:
    """What is no query is a name, such as "Opt out?"."""
    try:
        tree: Node = jmespath.compile(query or "@").parsed
    except JMESPathError:
        return {"type": "field", "value": query, "children": []}
    return tree


def _fields(tree: Node) -> list[str]:
    return [node["value"] for node in _nodes(tree) if node["type"] == "field"]


def names_in(query: str | None) -> list[str]:
    """Every field that a query reads, at any depth."""
    return _fields(_tree(query))


def filtered_on(query: str | None) -> list[str]:
    """The fields that a query's filters test, as `[?consent]` does."""
    filters = (node for node in _nodes(_tree(query)) if node["type"] == "filter_projection")
    return [name for node in filters for name in _fields(node["children"][2])]


def own_names(condition: str) -> Iterator[str]:
    """The record's own fields that a condition reads."""
    waiting = [_tree(condition)]
    for node in waiting:
        if node["type"] == "field":
            yield node["value"]
        elif node["type"] in ("comparator", "function_expression", *_LOGIC):
            waiting += node["children"]
        elif node["type"] in ("subexpression", "index_expression"):
            waiting.append(node["children"][0])
