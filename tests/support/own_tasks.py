"""A user's module of environments and wrappers, as configs name them."""

import importlib.metadata

import gymnasium
import numpy as np
from gymnasium import spaces

import envpair

# One of each thing that the tracer draws, in a model that it was not tuned on.
ZOO = """
<mujoco>
  <visual><map znear="0.02"/></visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".6 .7 .9" rgb2=".1 .1 .2"
      width="64" height="64"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".9 .8 .6" rgb2=".4 .3 .2"
      width="64" height="64"/>
    <texture name="dice" type="cube" builtin="checker" rgb1="1 1 1" rgb2=".8 .1 .1"
      width="32" height="32"/>
    <material name="floor" texture="tiles" texrepeat="2 2" texuniform="true" reflectance=".2"/>
    <material name="tiled" texture="tiles"/>
    <material name="dice" texture="dice" specular="1" shininess=".8"/>
    <mesh name="wedge" vertex="0 0 0  .5 0 0  0 .5 0  0 0 .5  .4 .4 .1"/>
    <hfield name="hill" nrow="3" ncol="3" size=".4 .4 .3 .02" elevation="0 .2 0 .3 1 .2 0 .4 0"/>
  </asset>
  <worldbody>
    <light name="sun" pos="1 -1 4" dir="-.25 .25 -1" directional="true" diffuse=".4 .4 .4"/>
    <light name="spot" pos="-1 -2 3" dir=".3 .6 -1" diffuse=".5 .4 .3"/>
    <camera name="front" pos="0 -3 1.4" xyaxes="1 0 0 0 .3 1"/>
    <camera name="flat" pos="0 -2 3" xyaxes="1 0 0 0 .8 .55" projection="orthographic" fovy="3"/>
    <geom name="floor" type="plane" size="0 0 .5" material="floor"/>
    <geom type="hfield" hfield="hill" pos="-.9 .6 .02" rgba=".3 .7 .3 1"/>
    <geom type="mesh" mesh="wedge" pos=".6 .5 0" rgba=".7 .3 .8 1"/>
    <geom name="box" type="box" size=".2 .15 .25" pos="-.8 -.5 .25" euler="0 0 30" material="dice"/>
    <geom type="cylinder" size=".15 .2" pos=".8 -.5 .3" euler="50 0 0" material="tiled"/>
    <geom type="ellipsoid" size=".25 .15 .2" pos="0 .6 .4" material="tiled"/>
    <geom type="capsule" size=".1 .2" pos=".3 -.9 .2" euler="0 70 0" material="dice"/>
    <geom type="box" size=".25 .02 .25" pos="-.3 -1 .4" rgba=".2 .4 1 .4"/>
    <body name="ball" pos="0 0 .8">
      <joint name="lift" type="slide"/><geom name="ball" size=".2" rgba="1 .6 .1 1"/>
    </body>
  </worldbody>
  <actuator><motor joint="lift" ctrlrange="-1 1" gear="100"/></actuator>
</mujoco>
"""
if importlib.metadata.version("mujoco").startswith("3.3."):
    ZOO = ZOO.replace('projection="orthographic"', 'orthographic="true"')
CLOTH = ZOO.replace(
    "</worldbody>",
    '<flexcomp name="cloth" type="grid" count="3 3 1" spacing=".2 .2 .2" pos="0 0 1.3" dim="2">'
    '<edge equality="true"/></flexcomp></worldbody>',
)


def zoo(xml=ZOO, stateful=False):
    from dm_control import mujoco
    from dm_control.rl import control
    from dm_control.suite import base

    class Lift(base.Task):
        def get_observation(self, physics):
            return {"height": physics.data.qpos[:1].copy(), "goal": np.array([self.goal])}

        def initialize_episode(self, physics):
            self.goal = self.random.uniform()

        def get_reward(self, physics):
            return -abs(physics.data.qpos[0] - self.goal)

    task = Lift()
    task.goal = 0.0
    if stateful:
        task.schedule = (n for n in range(9))
    return control.Environment(mujoco.Physics.from_xml_string(xml), task, time_limit=0.1)


def walker():
    from dm_control import suite

    return suite.load("walker", "walk")


def hopper():
    return gymnasium.wrappers.ClipAction(gymnasium.make("Hopper-v5"))


class Corridor(envpair.Source):
    action_space = spaces.Discrete(2)
    channels = {"state": spaces.Box(0, 99, (1,), np.float32)}

    def __init__(self, length=3):
        self.length = length

    def reset(self, seed=None, options=None):
        self.place = 0

    def advance(self, action):
        self.place += int(action)
        return (2, 1.0, 0.0) if self.place == self.length else (1, 0.0, 1.0)

    def observe(self, channel):
        return [self.place]


class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, add=0.0, times=1.0):
        super().__init__(env)
        self.add, self.times = add, times

    def reward(self, reward):
        return reward * self.times + self.add


class Bare(gymnasium.Env):
    """On MuJoCo, but no MujocoEnv. If it `grows`, each reset compiles a larger model."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def __init__(self, xml=ZOO, grows=False, repaints=False):
        self.xml, self.grows, self.repaints, self.resets = xml, grows, repaints, 0
        self._build()

    def _build(self):
        import mujoco

        balls = "".join(f'<geom size=".1" pos="{n / 4} 0 1.5"/>' for n in range(self.resets))
        self.model = mujoco.MjModel.from_xml_string(
            self.xml.replace("</worldbody>", f"{balls}</worldbody>")
        )
        self.data = mujoco.MjData(self.model)

    def reset(self, *, seed=None, options=None):
        import mujoco

        super().reset(seed=seed)
        self.resets += 1
        if self.grows:
            self._build()
        if self.repaints:
            self.model.tex_data[:] = 60 * self.resets
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[0] = self.np_random.uniform(0, 0.2)
        mujoco.mj_forward(self.model, self.data)
        return self.data.qpos[:1].copy(), {}

    def step(self, action):
        import mujoco

        self.data.ctrl[:] = action
        mujoco.mj_step(self.model, self.data, 5)
        return self.data.qpos[:1].copy(), 0.0, False, False, {}
