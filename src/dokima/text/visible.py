"""Showing characters that would be invisible, or would act on the terminal or page that shows them."""

from collections.abc import Callable


def visible(text: str, is_shown: Callable[[str], bool] = str.isprintable) -> str:
    """With every other character spelt out as its escape, such as `\\u200b`."""
    if text.isprintable():
        return text
    return "".join(character if is_shown(character) else ascii(character)[1:-1] for character in text)
