"""An earlier split, and which of today's rows it binds. Rows are known by their text, since ids change."""

from collections.abc import Mapping, Sequence

from dokima.core.errors import DokimaError
from dokima.core.rows import SPLITS
from dokima.group.matches import near_matches
from dokima.tables.inputs import Data, read_parts
from dokima.tables.rows import ReadOptions, known_splits, read_texts


def read_previous(data: Data, text_column: str | None = None) -> dict[str, str]:
    """From each text of a release, or of files with splits, to its split. A row without one is new."""
    options = ReadOptions(text_column)
    previous: dict[str, str] = {}
    for part in read_parts(data, options.names):
        splits = known_splits([part])
        if not any(splits):
            raise DokimaError(
                f"{part.name}: there is no split to keep. Name a release, or a file with a `split` column."
            )
        for number, (text, split) in enumerate(zip(read_texts(part, options), splits, strict=True), 1):
            if split is None:
                continue
            if split not in SPLITS:
                raise DokimaError(
                    f'{part.name}, row {number}: the split "{split[:40]}" cannot be kept. '
                    f"Rename it to one of {', '.join(SPLITS)}."
                )
            previous[text] = agreed_split(previous.get(text), split)
    return previous


def kept_splits(texts: Sequence[str], previous: Mapping[str, str]) -> list[str | None]:
    """By text: the split that it had, or None. A text that was edited since has that of its old wording."""
    kept = [previous.get(text) for text in texts]
    new, gone = [at for at, split in enumerate(kept) if not split], sorted(previous.keys() - set(texts))
    for match in near_matches([texts[at] for at in new], gone):
        row = new[match.query]
        kept[row] = agreed_split(kept[row], previous[gone[match.target]])
    return kept


def agreed_split(one: str | None, other: str) -> str:
    """What two splits both claim goes to train, where it can leak into nothing."""
    return other if one in (None, other) else "train"
