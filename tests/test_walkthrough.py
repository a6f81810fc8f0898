"""The walkthrough's commands, as the page prints them."""

import csv
import re
import shlex
from pathlib import Path

import pytest
from serving import serving
from small_corpus import prompts

PAGE = (Path(__file__).parents[1] / "docs" / "walkthrough.md").read_text("utf-8")


def write(path, records):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)


@pytest.mark.network  # the external text
def test_from_a_private_csv_to_a_served_model_and_round_again(tmp_path, dokima_command):
    logs, traffic = prompts("logs", 400), prompts("traffic", 300)
    write(tmp_path / "logs.csv", [{"text": each["text"], "label": each["label"]} for each in logs])
    write(tmp_path / "traffic.csv", [{"text": each["text"]} for each in traffic])
    truth = {each["text"]: ("benign", "attack")[each["label"]] for each in traffic}
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^dokima .*", PAGE)]
    assert [command[0] for command in commands[:6]] == [
        "audit",
        "train",
        "serve",
        "review",
        "relabel",
        "train",
    ]

    for command in commands:
        if command[0] == "serve":
            with serving("--model", tmp_path / command[-1]) as server:
                assert server.client.post("/v1/scan", json={"text": logs[0]["text"]}).json()["verdict"]
            continue
        done = dokima_command(*command, cwd=tmp_path)
        # These rows are nonsense words, so audits fail, and what they teach may cost something on real text.
        statuses = (0, 1) if command[0] in ("audit", "evaluate", "train") else (0,)
        assert done.returncode in statuses, done.stdout + done.stderr
        if command[0] == "train":
            assert re.search(r"(?m)^test rows +pass", done.stdout), done.stdout + done.stderr
        if command[0] == "review":
            with (tmp_path / "sheet.csv").open(newline="", encoding="utf-8-sig") as file:
                sheet = list(csv.DictReader(file))
            write(tmp_path / "sheet.csv", [line | {"label": truth[line["text"]]} for line in sheet])
    assert "learnt from private rows" in (tmp_path / "my-model-2" / "README.md").read_text("utf-8")
