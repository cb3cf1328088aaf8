"""Drawing.

A `simulation` holds a MuJoCo source's model and its `look`, and draws them with one kind of
`renderer`: exactly with `opengl`, or fast with the `tracer`. `external` calls the `render()` of any
other environment.
"""

from typing import TYPE_CHECKING, cast

from ...protocol import Source, adapters

if TYPE_CHECKING:  # importing it would import MuJoCo
    from .simulation import Simulation


def find_simulation(source: Source) -> "Simulation | None":
    """Returns the simulation beneath a source's layers, or None if it is not on MuJoCo."""
    return cast("Simulation | None", adapters.simulation_of(source))


def simulation_of(source: Source) -> "Simulation":
    """Returns the simulation beneath the layers of a source that is known to be on MuJoCo."""
    simulation = find_simulation(source)
    assert simulation is not None
    return simulation
