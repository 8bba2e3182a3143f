import socket
import ssl
import threading

import pytest

from sacnn.study.security import Security


def connected(security):
    ours, theirs = socket.socketpair()
    listening = security.get_listen_args("scheduler")["ssl_context"]
    ours = listening.wrap_socket(ours, server_side=True, do_handshake_on_connect=False)
    (accepting := threading.Thread(target=ours.do_handshake)).start()
    theirs = security.get_connection_args("worker")["ssl_context"].wrap_socket(theirs)
    accepting.join()
    ours.setblocking(False)
    return ours, theirs


def test_a_peer_that_has_gone_does_not_break_another_connection():
    security = Security.temporary()
    (first, gone), (second, peer) = connected(security), connected(security)
    gone.close()
    with first, second, peer:
        with pytest.raises(OSError):
            first.send(b"anyone there?")
        with pytest.raises(ssl.SSLWantReadError):
            second.read(1)
        peer.send(b"!")
        assert second.read(1) == b"!"
