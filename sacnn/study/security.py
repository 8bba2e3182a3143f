"""TLS for a local cluster, in which one connection's failure does not end another."""

import contextlib
import ssl
from collections.abc import Iterator
from typing import Any

import distributed


class Security(distributed.Security):
    """When a peer has gone, Python can leave that error in OpenSSL's queue for the thread, where it
    fails the next read on any other socket (CPython gh-148594). Dask then drops a worker."""

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_listen_args(role))


def _with_our_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments


class _Socket(ssl.SSLSocket):
    def read(self, *arguments: Any) -> Any:  # type: ignore[override]
        with _leaving_no_error():
            return super().read(*arguments)

    def send(self, *arguments: Any) -> int:  # type: ignore[override]
        with _leaving_no_error():
            return super().send(*arguments)


@contextlib.contextmanager
def _leaving_no_error() -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        with contextlib.suppress(ssl.SSLError):  # `ssl` empties the queue as it raises this.
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("")
        raise
