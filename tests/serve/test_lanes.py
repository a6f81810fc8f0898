import asyncio
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from serving import BENIGN, serving, wait_for
from small_models import ATTACK, write_noise_model

from dokima import Detector
from dokima.serve import lanes
from dokima.serve.app import create_app

LONG = "The library opens at nine. " * 5000


@pytest.fixture
def in_process(noise_model, monkeypatch):
    """Run `scenario(client)` against the application, with a short lane that has room for three."""

    async def run(scenario, plan):
        monkeypatch.setattr(lanes, "LANES", [lanes.LANES[0]._replace(room=3)._replace(**plan)])
        app = create_app(noise_model)
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")
        async with app.router.lifespan_context(app), client:
            return await scenario(client)

    return lambda scenario, **plan: asyncio.run(run(scenario, plan))


def before_each_scan(monkeypatch, action):
    scan_many = Detector.scan_many
    monkeypatch.setattr(Detector, "scan_many", lambda *given: (action(given[1]), scan_many(*given))[1])


def test_requests_that_share_a_scan_each_get_their_own_verdict(server, noise_model):
    texts = [f"{ATTACK if number % 3 else BENIGN} {'x' * number}" for number in range(60)]
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda text: server.client.post("/v1/scan", json={"text": text}), texts))
    assert [each.json() for each in answers] == [v.to_json() for v in Detector(noise_model).scan_many(texts)]


def test_a_failed_scan_is_an_error_for_its_caller_alone_and_logs_no_text(in_process, monkeypatch, caplog):
    def fail(texts):
        if "zebra" in texts:
            raise ValueError(texts)

    async def scenario(client):
        return await asyncio.gather(
            client.post("/v1/scan", json={"text": BENIGN}),
            client.post("/v1/scan", json={"text": "zebra"}),
            client.post("/v30/analyze", json={"input": "zebra"}),
            client.post("/beta/litellm_basic_guardrail_api", json={"texts": ["zebra"]}),
        )

    before_each_scan(monkeypatch, fail)
    monkeypatch.setattr(logging.getLogger("dokima"), "propagate", True)
    spared, *failed = in_process(scenario, room=4)
    assert spared.json()["verdict"] == "allow"
    assert [(each.status_code, each.json()["code"]) for each in failed] == [(500, "internal_error")] * 3
    assert "ValueError" in caplog.text
    assert "zebra" not in caplog.text.replace('if "zebra" in texts', "")


@pytest.mark.parametrize(("plan", "admitted"), [({}, 3), ({"patience": 0}, 1)], ids=["full", "slow"])
def test_overload_is_refused_while_the_scan_is_still_held_up(in_process, monkeypatch, plan, admitted):
    release = threading.Event()

    async def scenario(client):
        before_each_scan(monkeypatch, lambda _: release.wait(60))
        tasks = []
        for _ in range(1 + admitted):
            tasks.append(asyncio.create_task(client.post("/v1/scan", json={"text": BENIGN})))
            await asyncio.sleep(0.05)
        refused = await client.post("/v1/scan", json={"text": BENIGN})
        release.set()
        return refused, await asyncio.gather(*tasks)

    refused, waited = in_process(scenario, **plan)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert {each.status_code for each in waited} == {200}


def test_a_short_request_does_not_wait_for_long_ones(server):
    workers = server.workers()
    with ThreadPoolExecutor(2) as pool:
        try:
            for worker in workers:
                worker.suspend()
            long = [pool.submit(server.client.post, "/v1/scan", json={"text": LONG}) for _ in range(2)]
            wait_for(lambda: server.metric('dokima_waiting{lane="long"}') == 1)
            assert server.client.post("/v1/scan", json={"text": ATTACK}).json()["verdict"] == "block"
            assert not any(each.done() for each in long)
        finally:
            for worker in workers:
                worker.resume()
    assert [each.result().status_code for each in long] == [200, 200]


def test_a_killed_worker_is_replaced_but_never_by_another_model(tmp_path):
    folder = write_noise_model(tmp_path)

    def scan_after_a_kill():
        for worker in server.workers():
            worker.kill()
        return server.client.post("/v1/scan", json={"text": LONG + ATTACK})

    with serving("--model", folder) as server:
        assert scan_after_a_kill().json()["verdict"] == "block"
        Detector(folder).model.with_thresholds({"prompt": 0.99}).save(folder)
        assert scan_after_a_kill().status_code == 500
        assert "Restart the server" in server.log.read_text()
