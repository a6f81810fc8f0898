import hashlib
import json

import pytest
from loopback import loopback
from small_models import write_noise_model

from dokima import Detector

COMMIT = "ab" * 20


@pytest.fixture
def hub(tmp_path):
    folder = write_noise_model(tmp_path / "model")
    (folder / "unrelated.bin").write_bytes(b"large")

    def answer(call):
        path, headers = folder / call.path.rpartition("/")[2], {"X-Repo-Commit": COMMIT}
        if not call.path.startswith("/team/guard/resolve/") or not path.is_file():
            return 404, b"", headers | {"X-Error-Code": "EntryNotFound"}
        return 200, path.read_bytes(), headers | {"ETag": hashlib.sha256(path.read_bytes()).hexdigest()}

    with loopback(answer) as (url, calls):
        env = {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
        yield folder, env, calls


def test_a_model_on_the_hub_scans_as_its_folder_does(hub, dokima_command, tmp_path):
    folder, env, calls = hub
    done = dokima_command("scan", "--json", "--model", "team/guard", "Good morning", env=env, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["score"] == Detector(folder).scan("Good morning").score
    assert all(
        COMMIT in call.path for call in calls if "/resolve/" in call.path and "model.json" not in call.path
    )
    assert not any("unrelated" in call.path for call in calls)


def test_a_repository_without_a_model_is_named_and_a_mistyped_folder_is_not_sent(
    hub, dokima_command, tmp_path
):
    _, env, calls = hub
    done = dokima_command("scan", "--model", "model/typo", "Hello", env=env, cwd=tmp_path)
    assert (done.returncode, calls) == (2, [])
    done = dokima_command("scan", "--model", "team/other", "Hello", env=env, cwd=tmp_path)
    assert done.returncode == 2
    assert "model.json of team/other" in done.stderr
