"""What imports what."""

import ast
import importlib.util
import re

import pytest
from checks import TESTS, run_script

ROOT = TESTS.parent
_BASE = {"configs", "foreign", "protocol", "storage"}
MAY_IMPORT = {
    "configs": set(),
    "foreign": set(),
    "protocol": _BASE,
    "wrappers": _BASE,
    "testing": _BASE | {"wrappers"},
    "envs": _BASE | {"hooks", "wrappers"},
    "experiments": _BASE | {"envs"},
}


def imported_folders(path):
    package = ".".join(["envpair", *path.relative_to(ROOT).parts[:-1]])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from ([*n.split("."), ""][1] for n in names if n.split(".")[0] == "envpair")


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_go_one_way(folder):
    found = {name for path in (ROOT / folder).rglob("*.py") for name in imported_folders(path)}
    assert found - {folder, "__version__"} <= MAY_IMPORT[folder]


def test_training_reaches_into_no_environment():
    paths = list((ROOT / "scripts/training").glob("*.py"))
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
