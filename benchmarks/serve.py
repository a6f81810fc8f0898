"""Load on loopback: `dokima serve`, beside the same detector behind a plain FastAPI endpoint.

Requests leave on a fixed schedule, whether or not earlier ones are answered, and each is timed from when it
was due. So a stall counts against every request that it delays. Status 1 means that dokima missed a target.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, cycle

import httpx
import numpy as np
import psutil
import uvloop
from harness import DOKIMA, free_port, print_table

from dokima.core.files import package_records
from dokima.core.limits import MAX_TEXT_CHARS

PLAIN = """
import sys, dokima, fastapi, uvicorn
app, detector = fastapi.FastAPI(), dokima.Detector(sys.argv[2])
@app.post("/v1/scan")
def scan(text: str = fastapi.Body(embed=True)):
    return detector.scan(text).to_json()
uvicorn.run(app, port=int(sys.argv[4]), log_level="warning", timeout_keep_alive=75)
"""
SERVERS = {"dokima serve": (*DOKIMA, "serve"), "plain FastAPI": (sys.executable, "-c", PLAIN)}
CONNECTIONS = 128
GIVE_UP_SECONDS = 5  # after the last request was due; what is still unanswered is an error


def request(text):
    body = json.dumps({"text": text}).encode()
    head = f"POST /v1/scan HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Content-Type: application/json\r\n\r\n".encode() + body


async def exchange(connection, data):
    reader, writer = connection
    writer.write(data)
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(head.split(b"content-length: ")[1].split(b"\r")[0]))
    return head.startswith(b"HTTP/1.1 200") and b'"verdict"' in body


@dataclass
class Load:
    sent: int = 0
    latencies: list[float] = field(default_factory=list)
    """In milliseconds, of the requests that got a verdict."""
    seconds: float = 0

    @property
    def errors(self):
        return self.sent - len(self.latencies)


async def offer(port, requests, rate, until):
    """Send `rate` requests a second until the coroutine `until` has finished."""
    idle, load, tasks = asyncio.Queue(), Load(), set()
    connections = [await asyncio.open_connection("127.0.0.1", port) for _ in range(CONNECTIONS)]
    for connection in connections:
        idle.put_nowait(connection)

    async def one(data, due):
        connection = await idle.get()
        if await exchange(connection, data):
            load.latencies.append((time.perf_counter() - due) * 1000)
        idle.put_nowait(connection)

    ending, start = asyncio.create_task(until), time.perf_counter()
    for data, due in zip(cycle(requests), count(start, 1 / rate)):
        if (early := due - time.perf_counter()) > 0:
            await asyncio.sleep(max(early, 0.001))  # the loop's timers count whole milliseconds
        if ending.done():
            break
        load.sent += 1
        tasks.add(task := asyncio.create_task(one(data, min(due, time.perf_counter()))))
        task.add_done_callback(tasks.discard)
    load.seconds = time.perf_counter() - start
    await asyncio.wait({ending, *tasks}, timeout=GIVE_UP_SECONDS)
    ending.result()
    for task in tasks:
        task.cancel()
    for _, writer in connections:
        writer.close()
    return load


async def scan_long(port, data):
    connection = await asyncio.open_connection("127.0.0.1", port)
    if not await exchange(connection, data):
        raise RuntimeError("The long text got no verdict.")
    connection[1].close()


@contextmanager
def serving(command, model):
    port = free_port()
    arguments = [*command, "--model", model, "--port", str(port)]
    with psutil.Popen(
        arguments, env=os.environ | {"DOKIMA_API_KEY": ""}, stdout=subprocess.DEVNULL
    ) as server:
        try:
            with httpx.Client(transport=httpx.HTTPTransport(retries=8), timeout=120) as client:
                for chars in (100, 10_000, 110_000):  # so that every worker has started
                    body = {"text": "word " * (chars // 5)}
                    client.post(f"http://127.0.0.1:{port}/v1/scan", json=body).raise_for_status()
            yield server, port
        finally:
            server.terminate()


def usage(server):
    """CPU seconds and resident megabytes, workers included."""
    processes = [server, *server.children()]
    return np.sum([(sum(each.cpu_times()[:2]), each.memory_info().rss / 1e6) for each in processes], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--rate", type=int, default=1000, help="requests a second")
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    texts = [record["text"] for _, record in package_records("authored")]
    random.Random(0).shuffle(texts)
    requests = [request(text) for text in texts]
    long = request(" ".join(random.Random(0).choices(texts, k=20_000))[:MAX_TEXT_CHARS])
    print(f"{len(texts):,} texts, {np.mean([len(text) for text in texts]):.0f} characters on average")

    steady, beside, missed = [], [], False
    for name, command in SERVERS.items():
        with serving(command, options.model) as (server, port):
            uvloop.run(offer(port, requests, options.rate, asyncio.sleep(2)))
            (cpu, memory), own = usage(server), time.process_time()
            load = uvloop.run(offer(port, requests, options.rate, asyncio.sleep(options.seconds)))
            (cpu_after, memory_after), own = usage(server), time.process_time() - own
            short = uvloop.run(offer(port, requests, options.rate / 10, scan_long(port, long)))
        answered = len(load.latencies)
        p50, p99 = np.percentile(load.latencies, [50, 99])
        costs = ((cpu_after - cpu) * 1000 / answered, own * 1000 / load.sent)
        steady.append([name, load.sent, load.errors, p50, p99, *costs, memory, memory_after])
        slowest = max(short.latencies)
        beside.append([name, short.seconds, short.sent, short.errors, np.median(short.latencies), slowest])
        if name == "dokima serve":
            missed = (
                load.errors or short.errors or p99 >= 50 or slowest >= 100 or memory_after > 1.05 * memory
            )
    columns = ["Sent", "Errors", "p50 ms", "p99 ms", "Server CPU ms a request", "Sender CPU ms a request"]
    print_table([f"{options.rate:,} requests a second", *columns, "MB before", "MB after"], steady)
    columns = ["Long scan, seconds", "Short requests", "Errors", "Median ms", "Slowest ms"]
    print_table(["Beside a million characters", *columns], beside)
    sys.exit(int(bool(missed)))


if __name__ == "__main__":
    main()
