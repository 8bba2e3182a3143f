import re
from pathlib import Path

import pytest

from sacnn.config import load_config

DOCS = Path(__file__).parents[1] / "docs"


def example(page):
    return "".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


@pytest.mark.parametrize("page", ["layers.md", "methods.md", "node-varying.md"])
def test_a_pages_example_passes_its_own_assertions(page):
    assert "assert" in example(page)
    exec(example(page), {})


def test_the_config_example_loads(tmp_path):
    (tmp_path / "birds.py").write_text(example("configs.md"))
    config = load_config(f"{tmp_path}/birds.py:quick")
    assert (config.data.image_size, config.train.epochs) == (64, 2)
