import gymnasium
import numpy as np
import pytest
from toys import Counter

from envpair.testing import ScriptedEnvironment, check_environment


def test_a_scripted_environment_plays_its_script_through_any_face(load):
    script = ScriptedEnvironment([1, 2], [{"x": 1.5}, {"x": 2.5}, {"x": 3.5}], "truncation")
    env = load(lambda: script, api="gymnasium")
    assert env.reset()[0] == {"x": 1.5}
    assert [env.step(action)[:4] for action in (0.25, -1)] == [
        ({"x": 2.5}, 1, False, False),
        ({"x": 3.5}, 2, False, True),
    ]
    assert script.actions == [0.25, -1]
    env.close()
    assert script.closed


def test_a_script_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="give 3"):
        ScriptedEnvironment([1, 2], [0, 1])


@pytest.mark.parametrize("api", ["tf_agents", "gymnasium", "dm_env"])
@pytest.mark.parametrize("num_envs", [None, 2])
def test_sound_environments_conform(load, api, num_envs):
    check_environment(load("Blackjack-v1", api=api, num_envs=num_envs))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"observation": np.zeros(2, np.float32)}, "shape"),
        ({"observation": np.zeros(1)}, "dtype"),
        ({"observation": np.full(1, np.nan, np.float32)}, "NaN"),
        ({"reward": np.inf}, "reward"),
        ({"discount": 2.0}, "discount"),
        ({"step_type": 0}, "FIRST"),
    ],
)
def test_each_broken_rule_is_named(change, complaint):
    class Broken(ScriptedEnvironment):
        def step(self, action):
            return super().step(action)._replace(**change)

    with pytest.raises(AssertionError, match=f"At step 1: .*{complaint}"):
        check_environment(Broken([0, 0]))


def test_a_changed_action_and_a_reused_buffer_are_caught():
    with pytest.raises(AssertionError, match="changed its action"):
        check_environment(Counter())
    with pytest.raises(AssertionError, match="changed an observation"):
        check_environment(gymnasium.wrappers.TransformAction(Counter(), np.copy, None))
