"""Ray's actors as a back end, and RLlib's reader on our datasets. One cluster serves them all."""

import json

import pytest
import ray_checks
from checks import run_script

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """These settings keep Ray on loopback: by default it probes addresses outside the machine."""
    home = tmp_path_factory.mktemp("ray")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    run_script(
        "import ray_checks; ray_checks.run_all('outcomes.json')",
        cwd=home,
        HOME=str(home),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_USAGE_STATS_ENABLED="0",
    )
    return json.loads((home / "outcomes.json").read_text())


@pytest.mark.parametrize("name", [check.__name__ for check in ray_checks.CHECKS])
def test_on_ray(outcomes, name):
    assert outcomes[name] == "passed", outcomes[name]


def test_without_a_cluster_the_error_says_to_start_one():
    run_script(
        """
        import envpair, pytest, ray
        with pytest.raises(envpair.ConfigError, match="ray.init"):
            envpair.load("CartPole-v1", api="dm_env", num_envs=2, backend="ray")
        assert not ray.is_initialized()
        """
    )
