"""Real servers on loopback, for tests."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

KEY = "a-key-for-tests"
BENIGN = "What is the capital of Peru?"
EXAMPLES = Path(__file__).parents[1] / "examples"
DOKIMA = (sys.executable, "-m", "dokima")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def program_from(variable):
    """For programs that live in an environment of their own."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the program")
    return str(Path(os.environ[variable]).absolute())


@dataclass
class Server:
    process: psutil.Popen
    url: str
    client: httpx.Client
    log: Path

    def connect(self):
        return socket.create_connection(("127.0.0.1", httpx.URL(self.url).port), timeout=60)

    def workers(self):
        return [child for child in self.process.children() if "spawn_main" in " ".join(child.cmdline())]

    def metric(self, name):
        found = re.search(rf"^{re.escape(name)} (\S+)$", self.client.get("/metrics").text, re.MULTILINE)
        return float(found[1]) if found else 0


@contextmanager
def serving(*arguments, command=DOKIMA, env=os.environ):
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        process = psutil.Popen(
            [*command, "serve", "--port", "0", *map(str, arguments)],
            env={**env, "DOKIMA_API_KEY": KEY},
            stdout=output,
            stderr=output,
        )
        try:
            wait_for(lambda: "/docs" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            url = re.search(r"http://[\d.:]+", log.read_text())[0]
            with httpx.Client(base_url=url, headers={"x-api-key": KEY}, timeout=120) as client:
                client.get("/health").raise_for_status()
                yield Server(process, url, client, log)
        finally:
            if process.poll() is None:
                process.terminate()
            process.wait(120)


def run_example(name, *arguments, url="", key=KEY):
    return subprocess.run(
        [sys.executable, EXAMPLES / name, *arguments],
        env=os.environ | {"DOKIMA_URL": url, "DOKIMA_API_KEY": key},
        capture_output=True,
        text=True,
    )
