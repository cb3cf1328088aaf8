"""Scripted controllers that solve the Sawyer scenes, from the simulator's own Jacobians."""

import mujoco
import numpy as np

HOVER = 0.075  # above a box's rim


def joint_step(env, body, point, move, turn=None):
    """The joint motion that moves a point of a body by `move`, and turns the body by `turn`."""
    linear, angular = np.zeros((2, 3, env.model.nv))
    mujoco.mj_jac(env.model, env.data, linear, angular, point, env.model.body(body).id)
    jacobian, wanted = linear[:, :7], move
    if turn is not None:
        jacobian, wanted = (
            np.vstack([jacobian, 0.3 * angular[:, :7]]),
            np.hstack([move, 0.3 * turn]),
        )
    return jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(len(wanted)), wanted)


def scaled(step, reach):
    return step / max(reach, np.abs(step).max())


def rotation_to(frame, wanted):
    return sum(np.cross(frame[:, axis], wanted[:, axis]) for axis in range(3)) / 2


def touch(env):
    tip, goal = env.data.site("ee_site").xpos, env.data.site("goal").xpos
    return scaled(joint_step(env, "right_l6", tip, goal - tip), 0.03)


def insert(env):
    site, goal = env.data.site("ee_site"), env.data.site("goal").xpos
    frame = site.xmat.reshape(3, 3)
    side = np.round(frame[:, 0]) * (1, 1, 0)
    down = np.array([0, 0, -1.0])
    turn = rotation_to(frame, np.column_stack([side, np.cross(down, side), down]))
    move = goal - site.xpos
    if site.xpos[2] > 0.058 and (np.hypot(*move[:2]) > 0.004 or np.linalg.norm(turn) > 0.06):
        move[2] += HOVER
    return scaled(joint_step(env, "right_l6", site.xpos, move, turn), 0.03)


def shelve(env):
    """For the torque mode: squeeze, lift clear of the board, then move in."""
    mug, goal = env.data.site("mug"), env.data.site("goal").xpos
    move = goal - mug.xpos + (0, 0, 0.01)
    if mug.xpos[2] < 0.215:
        move[1] = 0.78 - mug.xpos[1]
    upright = np.cross(mug.xmat.reshape(3, 3)[:, 2], (0, 0, 1))
    step = joint_step(env, "right_l6", mug.xpos, move, upright) - 0.3 * env.data.qvel[:7]
    gripping = env.data.time > 1.0
    return np.hstack([scaled(step, 0.15) * gripping, 1, -1])
