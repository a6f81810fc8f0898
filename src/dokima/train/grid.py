"""A run's own grid of trials, from a TOML file with the `fast` and `encoder` keys of a blueprint's sweep."""

import tomllib
from pathlib import Path

from pydantic import ValidationError

from dokima.core.errors import DokimaError
from dokima.core.sweep import Grid


def read_grid(path: Path) -> Grid:
    try:
        return Grid.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        faults = (f"{path}: {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise DokimaError("\n".join(faults)) from None
    except (ValueError, RecursionError) as error:
        raise DokimaError(f"{path} is not TOML in UTF-8: {error}") from None
