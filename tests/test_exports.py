import ast
from pathlib import Path

import pytest

import sacnn


def test_a_type_checker_is_shown_the_names_that_load_lazily_and_no_others():
    blocks = [n for n in ast.parse(Path(sacnn.__file__).read_text()).body if isinstance(n, ast.If)]
    (block,) = (block for block in blocks if ast.unparse(block.test) == "TYPE_CHECKING")
    shown = {}
    exec(ast.unparse(ast.Module(block.body)), {}, shown)
    # The star also brings the layers' submodules at run time.
    shown = {name: value for name, value in shown.items() if callable(value) or name == "register"}
    assert shown == {name: getattr(sacnn, name) for name in [*sacnn.__all__, "register"]}


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="SACnov"):
        _ = sacnn.SACnov
