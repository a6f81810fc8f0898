"""Listening: on loopback unless there is a key, and until the last request in flight is answered."""

import gc
import os
import signal
import socket
import threading
from ipaddress import ip_address
from pathlib import Path

from dokima.core.errors import DokimaError, require_extra
from dokima.core.progress import log


def run_server(
    model: str | Path = "fast", *, host: str = "127.0.0.1", port: int = 8000, key: str | None = None
) -> None:
    """Serve until SIGINT or SIGTERM. `key` defaults to DOKIMA_API_KEY, and port 0 takes any free port."""
    key = (key or os.environ.get("DOKIMA_API_KEY", "")).strip() or None
    family, address = _resolve(host)
    if not key and not ip_address(address).is_loopback:
        raise DokimaError(
            f"Other machines could reach {host}, and there is no key.\n"
            "Set DOKIMA_API_KEY to a long random string, or leave out --host."
        )
    require_extra("serve", "fastapi", "fastapi_offline", "httptools", "prometheus_client", "uvicorn")
    from dokima.serve.app import create_app
    from dokima.serve.transport import server_for
    from dokima.serve.workers import keep_to_one_core

    keep_to_one_core()
    server = server_for(create_app(model, key=key))
    with _listen(family, address, port) as listener:
        gc.freeze()  # a full collection over what has been imported would pause every request
        signals = (
            (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        )
        # uvicorn raises the signal again once it has stopped. Caught here, a clean stop has status 0.
        before = {number: signal.signal(number, server.handle_exit) for number in signals}
        shown = f"[{address}]" if family == socket.AF_INET6 else address
        url = f"http://{shown}:{listener.getsockname()[1]}"
        log.info("Serving %s on %s %s. See %s/docs", model, url, "with a key" if key else "with no key", url)
        try:
            server.run([listener])
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    if not server.started:
        raise DokimaError("The server could not start. The cause is shown above.")


def _resolve(host: str) -> tuple[socket.AddressFamily, str]:
    """The address is judged, not the name. IPv4 comes first, since more clients try it."""
    try:
        family, *_, place = min(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError):
        raise DokimaError(f"{host!r} is not an address. Give one such as 127.0.0.1 or 0.0.0.0.") from None
    return family, str(place[0])


def _listen(family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        raise DokimaError(
            f"Cannot listen on {address}, port {port}: {os.strerror(error.errno or 0)}.\n"
            "Choose another with --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
