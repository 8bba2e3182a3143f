import subprocess
import sys
from pathlib import Path

import jax
import pytest

from sacnn.train import compilation

LAUNCH = """
import jax
from sacnn.train.compilation import keep_compiled_programs
keep_compiled_programs()
jax.monitoring.register_event_listener(lambda name: name.endswith("cache_hits") and print("hit"))
print(jax.jit(lambda x: x + 1)(1))
"""


def test_a_later_launch_loads_a_program_and_silently_compiles_a_damaged_one(tmp_path):
    def launch():
        command, root = [sys.executable, "-c", LAUNCH], Path(__file__).parents[2]
        result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
        return result.stdout.split(), "compil" in result.stderr.lower()

    assert [launch(), launch()] == [(["2"], False), (["hit", "2"], False)]
    (program,) = tmp_path.glob("cache/sacnn/compiled/*/*-cache")
    program.write_bytes(b"damaged")
    assert launch() == (["2"], False)
    next(program.parent.glob("*-atime")).unlink()  # As if it had been killed while writing.
    assert [launch(), launch()] == [(["2"], False), (["hit", "2"], False)]


@pytest.fixture
def chosen_folder(monkeypatch):
    """Gives the folder that JAX would be told of, starting from these settings."""
    monkeypatch.setattr(compilation.warnings, "filterwarnings", lambda *_: None)

    def choose(folder=None, enabled=True):
        values = {"jax_compilation_cache_dir": folder, "jax_enable_compilation_cache": enabled}
        with monkeypatch.context() as patch:
            patch.setattr(type(jax.config), "values", values)
            patch.setattr(jax.config, "update", values.__setitem__)
            compilation.keep_compiled_programs()
        return values["jax_compilation_cache_dir"]

    return choose


def test_each_kind_of_processor_has_its_own_folder(chosen_folder, monkeypatch):
    ours = chosen_folder()
    monkeypatch.setattr(compilation, "processor_features", lambda: "Another: sse2")
    assert ours != chosen_folder() == chosen_folder()


def test_the_users_own_choice_stands(chosen_folder):
    assert (chosen_folder("mine"), chosen_folder(enabled=False)) == ("mine", None)
    assert chosen_folder("") == ""


def test_a_cache_that_cannot_be_made_is_done_without(chosen_folder, tmp_path):
    (tmp_path / "cache").touch()
    assert chosen_folder() is None
