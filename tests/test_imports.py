"""What imports what."""

import ast
import importlib.util
import re

import pytest
from checks import TESTS, run_script

ROOT = TESTS.parent
_PARTS = (
    "hooks storage configs foreign protocol migrations wrappers envs testing experiments scripts"
)
_IN_ENVS = (
    "patience ids compiled rendering mujoco attributes generators variations vector native core "
    "universes recipe backends eval_side apis stack loaders evaluation classic configurables "
    "datasets"
)
ORDERS = {"envpair": _PARTS.split(), "envpair.envs": _IN_ENVS.split()}  # each may use those before


def imported_parts(path, parent):
    package = ".".join(["envpair", *path.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        inside = [name for name in names if name.startswith(f"{parent}.")]
        yield from (name.removeprefix(f"{parent}.").split(".")[0] for name in inside)


@pytest.mark.parametrize(("parent", "order"), ORDERS.items(), ids=ORDERS)
def test_imports_go_one_way(parent, order):
    folder = ROOT.joinpath(*parent.split(".")[1:])
    for place, part in enumerate(order):
        paths = [*folder.glob(f"{part}.py"), *folder.glob(f"{part}/**/*.py")]
        imported = {name for path in paths for name in imported_parts(path, parent)}
        assert paths and imported <= {*order[: place + 1], "__version__"}, part


def test_every_part_of_envs_has_a_place_in_the_order():
    parts = {path.stem for path in (ROOT / "envs").iterdir() if not path.name.startswith("_")}
    assert parts == set(ORDERS["envpair.envs"])


def test_training_reaches_into_no_environment():
    paths = [ROOT / "scripts/training.py", *(ROOT / "experiments/agents").glob("*.py")]
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
                assert (
                    node.attr == "_asdict"
                    or node.attr == "_replace"
                    or ast.unparse(node.value) == "self"
                )


@pytest.mark.slow
def test_importing_envpair_loads_no_simulator_and_defines_no_flag():
    run_script(
        """
        import sys
        from absl import flags
        before = set(flags.FLAGS)
        import envpair
        assert not {"mujoco", "gymnasium", "tensorflow"} & set(sys.modules)
        envpair.EnvConfig, envpair.define_flags, envpair.load
        assert set(flags.FLAGS) == before
        assert all(hasattr(envpair, name) for name in envpair.__all__)
        assert envpair.wrappers.ActionRepeat and envpair.testing.ScriptedEnvironment
        """
    )


@pytest.mark.slow
def test_the_gymnasium_and_dm_env_faces_never_import_tensorflow(tmp_path):
    run_script(
        """
        import sys
        import envpair
        for api in ("gymnasium", "dm_env"):
            for name in ("pixels-dm-cheetah-run-distractor", "Hopper-v5", "SawyerReach-v0"):
                with envpair.load(name, api=api, frame_stack=2, normalize_observations=True) as env:
                    envpair.testing.check_environment(env, steps=2)
            with envpair.record(envpair.load("CartPole-v1", api=api), f"{api}-v0", root=".") as env:
                env.reset()
        assert not {"tensorflow", "torch", "jax", "warp"} & set(sys.modules)
        """,
        cwd=tmp_path,
    )
