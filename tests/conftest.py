import ipaddress
import os
import signal
import socket

import hypothesis
import jax
import pytest

from sacnn import register
from sacnn.train import stopping

# On a GPU, float32 then means float32, and several workers can share the memory.
jax.config.update("jax_default_matmul_precision", "highest")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Derandomised, so that a failure can be repeated. Most examples compile, so there are few.
hypothesis.settings.register_profile(
    "sacnn", derandomize=True, database=None, deadline=None, max_examples=25
)
hypothesis.settings.load_profile("sacnn")
# A command that one test runs in this process must not turn it on for all that follow.
jax.config.update("jax_enable_compilation_cache", False)


@pytest.fixture(autouse=True, scope="session")
def cache_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """No test may look up another host, go through a proxy or touch the user's cache."""
    look_up = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        assert host == "localhost" or ipaddress.ip_address(host).is_loopback
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def default_handlers():
    """A test runner in the background may have inherited a signal that is ignored."""
    before = {number: signal.signal(number, signal.SIG_DFL) for number in stopping.SIGNALS}
    yield
    for number, handler in before.items():
        assert signal.signal(number, handler) == signal.SIG_DFL


@pytest.fixture(autouse=True)
def forget_new_parts():
    yield
    for key, registry in register._REGISTRIES.items():
        for name in registry.keys() - register._BUILT_IN[key]:
            del registry[name]
    register._FILES.clear()
