"""Writes configs/keywords.py from the fields of EnvConfig. Run it after you change one."""

import ast
from pathlib import Path

CONFIGS = Path(__file__).parents[2] / "configs"
TEMPLATE = '''"""The fields as keywords, for type checkers, which cannot read them off a dataclass.

It is written by tests/support/keywords.py, from the fields of `EnvConfig`.
"""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from .declaring import Arrays, Autoreset, Backend, Difficulty, Layout, Quality, Wrapper


class Keywords(TypedDict, total=False):
    """The keywords that `load` takes for the config's fields.

    It lacks `name`, and `num_envs`, which decides the type that `load` returns.
    """

{}    render_mode: Literal["rgb_array"] | None  # no field: it is accepted, and changes nothing


class AllKeywords(Keywords, total=False):
    name: str
    num_envs: int | None
'''


def text():
    module = ast.parse((CONFIGS / "config.py").read_text())
    config = next(node for node in module.body if getattr(node, "name", "") == "EnvConfig")
    lines = [
        f"    {node.target.id}: {ast.unparse(node.annotation)}\n".replace("'", '"')
        for node in config.body
        if isinstance(node, ast.AnnAssign) and node.value and node.target.id != "num_envs"
    ]
    return TEMPLATE.format("".join(lines))


if __name__ == "__main__":
    (CONFIGS / "keywords.py").write_text(text())
