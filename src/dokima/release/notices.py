"""The licence texts and copyright notices that a release's rows ask to be passed on with them."""

import re
from collections.abc import Sequence
from pathlib import Path

from dokima.core.files import write_text
from dokima.core.sources import Source
from dokima.corpus.licences import NO_OBLIGATION, licence_text
from dokima.corpus.store import Store
from dokima.release.manifest import Manifest

_HEAD = "Each source's rows are under the licences named here. LICENSES/ has those that ask for anything."


def _file_name(name: str) -> str:
    return re.sub(r"[^\w.+-]", "_", name)


def write_notices(folder: Path, manifest: Manifest, sources: Sequence[Source], store: Store) -> None:
    for name, obligation in manifest.obligations.items():
        if obligation != NO_OBLIGATION:
            text = licence_text(name) or f"{obligation}\n"
            write_text(folder / "LICENSES" / f"{_file_name(name)}.txt", text)
    paragraphs = [_HEAD]
    for source in sources:
        account = manifest.sources.get(source.name)
        if not (account and account.published):
            continue
        lines = [f"{source.name}: {'; '.join(account.licenses)}", account.credit, source.notice]
        if own := store.legal_files(source):
            name = f"LICENSES/{_file_name(str(source.wheel).replace('==', '-'))}.txt"
            write_text(folder / name, "\n".join(f"==> {member} <==\n{text}" for member, text in own.items()))
            lines.append(f"The package's own licence and notices: {name}")
        paragraphs.append("\n".join(filter(None, lines)))
    write_text(folder / "NOTICE", "\n\n".join(paragraphs) + "\n")
