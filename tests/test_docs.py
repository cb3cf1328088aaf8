"""Every example in the README, the manual and the docstrings runs, and prints what it says."""

import dataclasses
import importlib.util
import re
import shlex
from pathlib import Path

import av
import pytest
from checks import run_script

import envpair
from envpair.configs.presets import ATARI_PROTOCOLS, PROTOCOLS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHORTER = {  # a later flag overrides an earlier one
    "train": ["--steps=60", "--initial_steps=50", "--rollout_steps=32", "--eval_episodes=1"],
    "sweep": ["--steps=20", "--initial_steps=50", "--eval_episodes=1", "--seeds=0"],
    "evaluate": ["--episodes=1"],
    "check": ["--steps=3"],
    "benchmark": ["--seconds=0.1"],
}
BEFORE = {
    "carla.md": "import carla, fake_carla\n"
    "carla.Client = fake_carla.Client\n"
    "carla.Client._worlds = {2000: fake_carla.World()}",
}
AFTER = {
    "architecture.md": "import sys, envpair\n"
    "from envpair.envs import universes\n"
    "sys.modules['envpair.envs.universes.corridor'] = sys.modules['__main__']\n"
    "universes._MODULES = {'corridor-v0': 'corridor'} | universes._MODULES\n"
    "for name in ('corridor-v0', 'pixels-corridor-v0'):\n"
    "    envpair.testing.check_environment(envpair.load(name, api='dm_env', num_envs=2))",
}
COMMAND = """
import contextlib, sys
from envpair.scripts.main import main
with contextlib.redirect_stdout(sys.stderr):
    assert main({!r}) == 0
"""


def blocks(page):
    """Without the README's section for a framework that is not installed."""
    text = page.read_text()
    for heading, package in (("For a TF-Agents lab", "tf_agents"), ("For PyTorch", "torch")):
        if not importlib.util.find_spec(package):
            text = re.sub(rf"### {heading}\n.*?(?=\n##)", "", text, flags=re.DOTALL)
    return blocks_in(text)


def blocks_in(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def as_python(language, text):
    if file := re.match(
        r"(?:#|<!--) (\w+\.\w+)( -->)?\n", text
    ):  # a block that starts with its name
        return f"open({file[1]!r}, 'w').write({text!r})"
    if language == "python":
        return text
    lines = [shlex.split(line) for line in text.replace("\\\n", "").splitlines()]
    commands = [words[1:] for words in lines if words[:1] == ["envpair"]]
    return "".join(COMMAND.format(words + SHORTER.get(words[0], [])) for words in commands)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_a_page_runs_and_prints_what_its_comments_say(page, tmp_path):
    examples = "\n".join(as_python(*block) for block in blocks(page))
    assert examples.strip()
    script = "\n".join([BEFORE.get(page.name, ""), examples, AFTER.get(page.name, "")])
    printed = run_script(script, cwd=tmp_path).stdout
    assert printed.splitlines() == re.findall(r"^ *print\(.*\)  # (.*)$", examples, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_manual_has_a_row_for_every_field_and_every_preset():
    fields = [field.name for field in dataclasses.fields(envpair.EnvConfig)]
    tables = {"config.md": fields, "presets.md": [*PROTOCOLS], "atari.md": [*ATARI_PROTOCOLS]}
    for page, names in tables.items():
        rows = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / page).read_text(), re.MULTILINE)
        assert [row for row in rows if row in names] == names


def test_the_api_reference_has_every_public_name():
    page = (ROOT / "docs/api.md").read_text()
    shown = re.findall(r"^::: envpair\.(\w+)$", page, re.MULTILINE)
    assert {*envpair.__all__} - {*shown} <= {"__version__", "SB3EvalPool"}


def test_each_message_on_the_page_of_errors_is_in_the_source():
    folders = "configs", "envs", "experiments", "scripts", "wrappers"
    paths = [ROOT / "storage.py", *(path for top in folders for path in (ROOT / top).rglob("*.py"))]
    source = re.sub(r'"\n +f?"', "", "".join(path.read_text() for path in paths))
    messages = re.findall(r"^\| `(.*?)` \|", (ROOT / "docs/errors.md").read_text(), re.MULTILINE)
    assert len(messages) > 20 and [text for text in messages if text not in source] == []


def test_the_docstrings_examples_hold(tmp_path):
    sources = [ROOT / "__init__.py"]
    for folder in ("configs", "envs", "experiments", "protocol", "scripts", "testing", "wrappers"):
        sources += (ROOT / folder).rglob("*.py")
    modules = [
        ".".join(("envpair", *path.relative_to(ROOT).with_suffix("").parts))
        for path in sources
        if ">>> " in path.read_text()
    ]
    script = f"""
import doctest, importlib
for name in {modules}:
    result = doctest.testmod(importlib.import_module(name.removesuffix(".__init__")))
    assert result.attempted, name
"""
    assert len(modules) > 5
    assert run_script(script, cwd=tmp_path).stdout == ""  # doctest prints only its failures


def test_the_example_script_trains_and_films(tmp_path):
    words = ["train_dqn.py", "--env=CartPole-v1", "--seed=0", "--steps=5", "--video=last.mp4"]
    script = f"""
import runpy, sys
sys.argv = {words}
runpy.run_path({str(ROOT / "examples" / "train_dqn.py")!r}, run_name="__main__")
"""
    total = float(run_script(script, cwd=tmp_path).stdout.split()[-1])
    with av.open(str(tmp_path / "last.mp4")) as video:
        assert sum(1 for _ in video.decode(video=0)) == total + 1  # CartPole pays 1 for a step


def test_the_planner_swings_the_pole_up(tmp_path):
    script = (
        f"import runpy; runpy.run_path({str(ROOT / 'examples/plan.py')!r}, run_name='__main__')"
    )
    assert float(run_script(script, cwd=tmp_path).stdout.split()[-1]) > 600
