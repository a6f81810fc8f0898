from small_corpus import BY_LABEL, prompts, small_blueprint, source, write_records

import dokima
from dokima.corpus.licences import OBLIGATIONS, licence_text
from dokima.release.folder import read_data


def test_every_known_licence_that_asks_for_anything_has_its_text():
    assert [name for name, asks in OBLIGATIONS.items() if (asks == "None.") != (not licence_text(name))] == []


def test_a_release_holds_the_licences_and_notices_of_its_rows_and_names_third_parties(tmp_path, monkeypatch):
    monkeypatch.setenv("DOKIMA_CACHE", str(tmp_path / "cache"))
    for name in ("copied", "own", "shut"):
        write_records(tmp_path / f"{name}.jsonl", prompts(name, 10))
    more = source("copied", BY_LABEL, 'notice = "Copyright 2024 A"', 'via = "B\'s fork"', license="CC-BY-4.0")
    more += source("own", BY_LABEL, 'terms = "Say thanks."', license="LicenseRef-Thanks")
    more += source("shut", BY_LABEL, 'notice = "Copyright C"', "private = true", license="ISC")
    folder = dokima.build(small_blueprint(tmp_path, more), tmp_path / "out").folder
    texts = {path.stem: path.read_text("utf-8") for path in (folder / "LICENSES").iterdir()}
    assert set(texts) == {"MIT", "CC-BY-4.0", "LicenseRef-Thanks"}
    assert "Permission is hereby granted" in texts["MIT"] and texts["LicenseRef-Thanks"] == "Say thanks.\n"
    notice = (folder / "NOTICE").read_text("utf-8")
    assert "copied: CC-BY-4.0\nCopyright 2024 A" in notice and "Copyright C" not in notice
    rows = sum(row.source == "copied" for row in read_data(folder))
    assert f"| copied | {rows} | B's fork |" in (folder / "README.md").read_text("utf-8")
