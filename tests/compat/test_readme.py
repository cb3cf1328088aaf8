"""Each first example of the README runs in a new environment, after just its own install line."""

import shlex
import subprocess
import sys

import pytest
from checks import TESTS

sys.path.insert(0, str(TESTS))
from test_docs import as_python, blocks_in


@pytest.mark.parametrize("heading", ["For a TF-Agents lab", "For PyTorch"])
def test_an_example_needs_only_its_install_line(heading, tmp_path):
    readme = (TESTS.parent / "README.md").read_text()
    (_, line), *examples = blocks_in(readme.split(f"### {heading}\n")[1].split("\n##")[0])
    words = [word.replace("path/to/envpair", str(TESTS.parent)) for word in shlex.split(line)]
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([python, "-m", *words, "--quiet", "--no-compile"], check=True)
    script = "\n".join(as_python(*block) for block in examples)
    subprocess.run([python, "-c", script], cwd=tmp_path, check=True)
