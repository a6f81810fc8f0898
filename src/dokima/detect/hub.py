"""A dokima model on the Hugging Face hub: a repository that holds a model's folder."""

import re
from contextlib import suppress
from pathlib import Path

from dokima.core.errors import DokimaError
from dokima.core.progress import log
from dokima.detect.description import INFO, SEEN, read_info

_NAME = re.compile(r"(\w[\w.-]*/[\w.-]+)(?:@([\w./-]+))?")


def is_hub_name(name: object) -> bool:
    """OWNER/NAME or OWNER/NAME@REVISION, unless there is a folder OWNER here."""
    return isinstance(name, str) and bool(_NAME.fullmatch(name)) and not Path(name.split("/")[0]).exists()


def hub_file(repository: str, revision: str | None, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the client's errors have no common base
        raise DokimaError(f"Cannot get {file} of {repository} from Hugging Face: {error}") from None


def _description(name: str) -> Path:
    repository, _, revision = name.partition("@")
    return hub_file(repository, revision or None, INFO)


def holds_dokima_model(name: str) -> bool:
    try:
        read_info(_description(name))
    except (DokimaError, ValueError, KeyError, TypeError):
        return False
    return True


def download_model(name: str) -> Path:
    """Only the files that the model names, all from one commit, into the hub's own cache."""
    log.info("There is no folder %s, so the model of that name is loaded from Hugging Face", name)
    folder, repository = _description(name).parent, name.partition("@")[0]
    for file in read_info(folder / INFO).weight_files:
        hub_file(repository, folder.name, file)  # the cache names a snapshot by its commit
    with suppress(DokimaError):
        hub_file(repository, folder.name, SEEN)
    return folder
