"""A server that dies or hangs, and a proxy that is told to end."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest
from serving import wait_for

# It starts a child that holds its pipes, says both ids, and then does what it is told. Neither heeds SIGTERM.
SERVER = """
import json, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "300"])
def answer(request, **result):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
def read():
    return json.loads(sys.stdin.readline())
answer(read(), pids=[os.getpid(), child.pid], setting=os.environ["MUSEUM_KEY"])
exec(sys.argv[1])
"""
HANG = "time.sleep(300)"


def request(number, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": "x/work", "params": params}) + "\n"


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def running(proxy_command, monkeypatch):
    monkeypatch.setenv("MUSEUM_KEY", "k")

    @contextmanager
    def run(script, timeout=60):
        command = [
            *proxy_command,
            "--timeout",
            str(timeout),
            "--",
            sys.executable,
            "-S",
            "-c",
            SERVER,
            script,
        ]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, text=True, bufsize=1, **pipes) as proxy:
            try:
                proxy.stdin.write(request(1))
                first = json.loads(proxy.stdout.readline())["result"]
                started = psutil.Process(proxy.pid).children(recursive=True)
                assert first["setting"] == "k" and set(first["pids"]) <= {each.pid for each in started}
                yield proxy
                wait_for(lambda: all(map(is_gone, started)), 20)
            finally:
                proxy.kill()

    return run


@pytest.mark.parametrize(
    ("script", "timeout", "why"),
    [
        ("read(); os._exit(3)", 60, "ended with status 3"),
        (HANG, 3, "answered nothing for 3 seconds"),
        ("read()\nwhile True: os.write(1, b'a' * 2**20)", 60, "limit of 64 MiB"),
    ],
    ids=["dies", "hangs", "endless line"],
)
def test_a_failed_server_ends_the_proxy_and_leaves_nothing_behind(running, script, timeout, why):
    with running(script, timeout) as proxy:
        proxy.stdin.write(request(2, more="than a pipe holds " * 10_000))
        answer = json.loads(proxy.stdout.readline())
        assert answer["id"] == 2 and why in answer["error"]["message"]
        assert proxy.wait(60) == 2
        assert why in (log := proxy.stderr.read()) and "Fatal" not in log


def test_a_slow_server_that_answers_pings_has_not_hung(running):
    with running("slow = read()\nfor _ in range(3): answer(read())\nanswer(slow, n=1)\n" + HANG, 3) as proxy:
        proxy.stdin.write(request(2))
        assert json.loads(proxy.stdout.readline()) == {"jsonrpc": "2.0", "id": 2, "result": {"n": 1}}
        proxy.stdin.close()
        assert proxy.wait(60) == 0


def test_an_answer_still_arrives_after_the_client_has_stopped_writing(running):
    with running("last = read(); sys.stdin.read(); time.sleep(3); answer(last, n=1)") as proxy:
        out, _ = proxy.communicate(request(2), timeout=60)
        assert (json.loads(out)["result"], proxy.returncode) == ({"n": 1}, 0)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_the_server_does_not_outlive_a_proxy_that_is_killed(running, number, status):
    with running(HANG) as proxy:
        proxy.send_signal(number)
        assert proxy.wait(60) == status


def test_a_command_that_does_not_exist_is_named(proxy_command):
    done = subprocess.run([*proxy_command, "--", "no-such-server", "-y"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "") and "'no-such-server' cannot be started" in done.stderr
