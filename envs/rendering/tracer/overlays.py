"""Making MuJoCo's scene under a `Look`, and leaving the model and the data as they were."""

from typing import Any

import mujoco
from numba import float32, float64, intc, intp

from ...compiled import jit
from ...compiled import mujoco as c
from ...compiled.structs import Array, Struct, address_of, at, local
from .structures import View, World

_EVERYTHING = mujoco.mjtCatBit.mjCAT_ALL.value
_POSE = Struct("Pose", place=Array(float64, 3), turn=Array(float64, 9))

mjv_updateCamera = c.function("mjv_updateCamera", intp, intp, intp, intp)
mjv_updateScene = c.function("mjv_updateScene", intp, intp, intp, intp, intp, intc, intp)


@jit
def update_scene(world: World, view: View) -> None:
    original = local(_POSE)
    moves = address_of(world.camera_moves) != 0 and view.camera_id >= 0
    if moves:
        _move_camera(world, view.camera_id, original)
    _lay_over(world, view, True)
    scene = address_of(world.scene)
    for i in range(6):
        world.scene.camera[i // 3].pos[i % 3] = 0
    if view.centres_planes:
        mjv_updateCamera(world.model, world.data, view.camera, scene)
    mjv_updateScene(world.model, world.data, world.options, 0, view.camera, _EVERYTHING, scene)
    _lay_over(world, view, False)
    if moves:
        for i in range(9):
            world.camera_places[3 * view.camera_id + i % 3] = original.place[i % 3]
            world.camera_turns[9 * view.camera_id + i] = original.turn[i]


@jit
def _move_camera(world: World, camera: int, original: Any) -> None:
    places = world.camera_places
    turns = world.camera_turns
    move = world.camera_moves
    for i in range(9):
        original.place[i % 3] = places[3 * camera + i % 3]
        original.turn[i] = turns[9 * camera + i]
    for row in range(3):
        for column in range(4):  # the turn's three, and then the shift
            total = 0.0
            for k in range(3):
                total += original.turn[3 * row + k] * move[12 * camera + 4 * k + column]
            if column < 3:
                turns[9 * camera + 3 * row + column] = total
            else:
                places[3 * camera + row] += total


@jit
def _lay_over(world: World, view: View, on: bool) -> None:
    for number in range(world.overlay_count):
        overlay = world.overlays[number if on else world.overlay_count - 1 - number]
        if view.coloured or not overlay.is_colour:
            if overlay.is_double:
                _shift(at(overlay.values, float64), overlay, on)
            else:
                _shift(at(overlay.values, float32), overlay, on)


@jit
def _shift(values: Any, overlay: Any, on: bool) -> None:
    for i in range(overlay.count):
        if on:
            overlay.saved[i] = values[i]
            values[i] += overlay.shifts[i]
        else:
            values[i] = overlay.saved[i]
