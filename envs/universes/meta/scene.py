"""Building a Sawyer scene in memory.

The arm's bodies and meshes are read from the installed `metaworld` package (Meta-World, Yu et al.,
2019; MIT licence). The joints, actuators, cameras and furniture are set here.
"""

import importlib.util
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco

Element = ElementTree.Element

ARM_JOINTS = tuple(f"right_j{i}" for i in range(7))
FINGER_JOINTS = ("r_close", "l_close")

_SKELETON = """
<mujoco>
  <compiler angle="radian" eulerseq="XYZ" inertiafromgeom="auto" inertiagrouprange="4 5"/>
  <option timestep="0.0025" gravity="0 0 0" solver="Newton" iterations="50" cone="elliptic"/>
  <visual>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.45 0.45 0.45" specular="0 0 0"/>
    <map znear="0.02"/>
  </visual>
  <statistic extent="2" center="0.4 0 0.2"/>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.6 0.68 0.76" rgb2="0.25 0.28 0.32"
             width="32" height="192"/>
  </asset>
  <default>
    <geom rgba="0.6 0.6 0.6 1"/>
    <default class="xyz_base">
      <geom type="mesh" contype="0" conaffinity="0" group="1"/>
      <default class="base_col">
        <geom contype="1" conaffinity="1" condim="4" margin="0.001" group="4"/>
      </default>
    </default>
  </default>
  <worldbody>
    <light pos="0.5 0.3 3" dir="0 0 -1" directional="true" diffuse="0.4 0.4 0.4"
           castshadow="false"/>
  </worldbody>
  <actuator/>
</mujoco>
"""


def add(parent: Element, tag: str, **attributes: object) -> Element:
    def spelt(value: object) -> str:
        return " ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    return ElementTree.SubElement(parent, tag, {k: spelt(v) for k, v in attributes.items()})


class Scene:
    """The arm, with either its gripper or a bare wrist. A family adds the rest to `world`."""

    def __init__(self, gripper: bool, **base_pose: object) -> None:
        package = importlib.util.find_spec("metaworld")  # its code needs an older MuJoCo
        assert package and package.origin
        objects = Path(package.origin).parent / "assets" / "objects"
        self._root = ElementTree.fromstring(_SKELETON)
        self.world = self._find("worldbody")
        arm = ElementTree.parse(objects / "assets" / "xyz_base.xml").find("body[@name='base']")
        assert arm is not None
        add(self.world, "frame", **base_pose).append(arm)
        self.wrist = self._find(".//body[@name='right_l6']")
        if not gripper:
            self.wrist.remove(self._find(".//body[@name='right_hand']"))
        for body in arm.iter("body"):
            body[:] = [part for part in body if not _is_surplus(part)]
        for mesh in sorted({geom.attrib["mesh"] for geom in arm.iterfind(".//geom[@mesh]")}):
            add(
                self._find("asset"), "mesh", name=mesh, file=objects / f"meshes/xyz_base/{mesh}.stl"
            )
        for name in ARM_JOINTS:
            self._joint(name).attrib.update(damping="10", armature="0.1", frictionloss="0.001")
        self._joint("right_j1").set("range", "-3.8 2.2")
        for name in ARM_JOINTS + FINGER_JOINTS * gripper:  # an action mode sets their gains
            limits = {"ctrlrange": (-1, 1), "forcerange": (-10, 10)}
            add(self._find("actuator"), "general", joint=name, biastype="affine", **limits)
        add(self.wrist, "site", name="ee_site", pos=(0, 0, 0.09), rgba=(0, 0, 0, 0))

    def add_camera(self, name: str, pos: Any, euler: Any, parent: Element | None = None) -> None:
        add(
            self.world if parent is None else parent,
            "camera",
            name=name,
            pos=pos,
            euler=euler,
            fovy=45,
        )

    def add_wrist_camera(self) -> None:
        self.add_camera("track_aux_insert", (0.2, 0, -0.2), (0, 2.5, 0), self.wrist)

    def add_tool(self, **shape: object) -> None:
        add(self.wrist, "geom", name="tool", contype=1, conaffinity=1, **shape)

    def add_peg(self) -> None:
        self.add_tool(type="box", size=(0.015, 0.015, 0.03), pos=(0, 0, 0.06), rgba=(0, 1, 0, 1))

    def add_table(self, pos: Any, half: tuple[float, float]) -> None:
        surface = {"friction": (2, 0.1, 0.002), "rgba": (0.72, 0.6, 0.45, 1)}
        add(self.world, "geom", name="table", type="plane", pos=pos, size=(*half, 1), **surface)

    def add_goal(self, name: str = "goal") -> None:
        """Adds a goal's marker, which shows only when asked.

        A mocap body carries it, so that it can move.
        """
        body = add(self.world, "body", name=name, mocap="true")
        add(body, "site", name=name, size=0.01, rgba=(1, 0, 0, 0))

    def compile(self) -> mujoco.MjModel:
        return mujoco.MjModel.from_xml_string(ElementTree.tostring(self._root, encoding="unicode"))

    def _joint(self, name: str) -> Element:
        return self._find(f".//joint[@name='{name}']")

    def _find(self, path: str) -> Element:
        element = self._root.find(path)
        assert element is not None, path
        return element


def _is_surplus(part: Element) -> bool:
    """Whether a part is one of Meta-World's own cameras and markers, or an invisible shape."""
    return part.tag in ("camera", "site") or part.get("rgba", "").endswith(" 0")
