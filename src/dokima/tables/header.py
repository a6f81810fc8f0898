"""Finding the header of a sheet or a delimited file, which may stand below a title."""

from collections.abc import Iterable, Sequence

from dokima.core.errors import DokimaError
from dokima.tables.names import name_key, role_of

HEAD_ROWS = 30


def find_header(head: Sequence[Sequence[str]], names: Iterable[str]) -> tuple[int, int]:
    """Which of the first rows is the header, and how many of its cells are known column names.

    Rows above it are passed over only if it names a text column, and is either wider than them or names
    a second known column. So a data row that happens to say "text" is not taken for the header.
    """
    asked = set(map(name_key, names))
    header, known_cells, widest = None, 0, 0
    for index, row in enumerate(head):
        words = [name_key(cell) for cell in row if cell.strip()]
        known = [word for word in words if word in asked or role_of(word)]
        names_text = any(word in asked or role_of(word) in ("text", "messages") for word in known)
        if names_text and len(set(known)) > 1:
            return index, len(known)
        if words and (header is None or (names_text and not known_cells and len(words) > widest)):
            header, known_cells = index, len(known)
        if known_cells and len(words) > 1 and len(words) == widest:
            break  # a known header and rows as wide: the table has begun
        widest = max(widest, len(words))
    return header or 0, known_cells


def column_names(header: Sequence[str], where: str) -> list[str]:
    """The names as typed. Only the first unnamed column, such as pandas' index, stays unnamed."""
    names: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        if name in names and name.strip():
            raise DokimaError(f'{where}: two columns are named "{name}". Rename one of them.')
        names[f"column {number}" if name in names else name] = None
    return list(names)
