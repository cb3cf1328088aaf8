"""Ball in cup: catch the ball."""

from typing import Any

from .terms import Array, Binding, X, Z, jit, write


def bind(model: Any, data: Any, task: Any) -> Binding:
    ball = data.xpos["ball"], model.geom_size["ball"]
    return (
        catch,
        data.qpos[:],
        data.qvel[:],
        *ball,
        data.site_xpos["target"],
        model.site_size["target"],
    )


@jit
def catch(
    state: Array, qpos: Array, qvel: Array, ball: Array, radius: Array, cup: Array, size: Array
) -> float:
    write(state, (qpos, qvel))
    across = abs(cup[X] - ball[X]) < size[X] - radius[0]
    return 1.0 if across and abs(cup[Z] - ball[Z]) < size[Z] - radius[0] else 0.0
