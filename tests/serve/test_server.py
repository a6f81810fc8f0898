import json
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from serving import DOKIMA, KEY, program_from, serving, wait_for
from small_models import ATTACK

from dokima import DokimaError, run_server


def test_it_listens_on_loopback_alone(server):
    assert {each.laddr.ip for each in server.process.net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize("host", ["0.0.0.0", "0", "::"])
@pytest.mark.parametrize("key", ["", " \n"])
def test_any_other_address_is_refused_without_a_key(monkeypatch, noise_model, host, key):
    monkeypatch.setenv("DOKIMA_API_KEY", key)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    with pytest.raises(DokimaError, match="DOKIMA_API_KEY"):
        run_server(noise_model, host=host)


def test_a_taken_port_is_named(server, noise_model, dokima_command):
    port = httpx.URL(server.url).port
    done = dokima_command("serve", "--port", port, "--model", noise_model)
    assert done.returncode == 2
    assert f"port {port}" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_every_process_still_finishes_what_is_in_flight(noise_model, number):
    body = {"text": "The library opens at nine. " * 5000 + ATTACK}
    with serving("--model", noise_model) as server, ThreadPoolExecutor(2) as pool:
        for text in (body["text"], body["text"][:10_000]):
            server.client.post("/v1/scan", json={"text": text})
        workers = server.workers()
        for worker in workers:
            worker.suspend()
        in_flight = [pool.submit(server.client.post, "/v1/scan", json=body) for _ in range(2)]
        wait_for(lambda: server.metric('dokima_waiting{lane="long"}') == 1)
        for process in (server.process, *workers):
            process.send_signal(number)
        wait_for(lambda: all(each.status != "LISTEN" for each in server.process.net_connections()))
        for worker in workers:
            worker.resume()
        assert [each.result().json()["verdict"] for each in in_flight] == ["block", "block"]
        assert server.process.wait(60) == 0
        assert len(server.log.read_text().splitlines()) == 1


def test_workers_do_not_outlive_a_killed_server(noise_model):
    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with serving("--model", noise_model) as server:
        workers = server.workers()
        server.process.kill()
        assert len(workers) == 2
        wait_for(lambda: all(map(ended, workers)))


@pytest.fixture(scope="module")
def records():
    lines = (Path(__file__).parents[1] / "cases" / "verdicts.jsonl").read_bytes().splitlines()
    long = {"text": "The café opens at nine. " * 5000 + ATTACK, "channel": "document"}
    return [*({key: json.loads(line)[key] for key in ("text", "channel")} for line in lines), long]


def served(server, records):
    return [server.client.post("/v1/scan", content=json.dumps(record)).json() for record in records]


def scanned(command, records, **options):
    lines = "\n".join(map(json.dumps, records))
    done = subprocess.run(
        [*command, "scan", "--jsonl", "-"], input=lines.encode(), capture_output=True, **options
    )
    assert done.returncode == 1, done.stderr
    return [{k: v for k, v in json.loads(line).items() if k != "line"} for line in done.stdout.splitlines()]


def test_the_server_and_the_command_agree(shipped, records):
    assert served(shipped, records) == scanned(DOKIMA, records)


def test_the_executable_agrees_in_an_empty_environment(shipped, records, tmp_path):
    command, expected = [program_from("DOKIMA_TEST_EXECUTABLE")], served(shipped, records)
    assert scanned(command, records, env={}, cwd=tmp_path) == expected
    with serving(command=command, env={}) as server:
        assert served(server, records) == expected
        assert server.client.get("/static-offline-docs/swagger-ui.css").status_code == 200
    assert server.process.returncode == 0


def test_more_idle_connections_than_open_files_leave_it_serving_and_are_closed(noise_model):
    starts = (
        b"",
        b"POST /v1/scan HT",
        b"POST /v1/scan HTTP/1.1\r\nx-api-key: %s\r\ncontent-length: 9\r\n\r\n" % KEY.encode(),
    )
    limited = ("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *DOKIMA)
    with serving("--model", noise_model, command=limited) as server, ExitStack() as stack:
        for start in starts[::-1]:
            for _ in range(260):
                last = stack.enter_context(server.connect())
                with suppress(ConnectionError):
                    last.sendall(start)
            with httpx.Client(base_url=server.url, headers={"x-api-key": KEY}) as newcomer:
                assert newcomer.post("/v1/scan", json={"text": ATTACK}).json()["verdict"] == "block"
        with suppress(ConnectionResetError):
            assert last.recv(1) == b""  # one that is left open times out, which fails the test
