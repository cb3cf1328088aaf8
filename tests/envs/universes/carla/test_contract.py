"""The fake server against the installed client.

The product runs on the fake, whose methods take no keywords. So what holds for the fake's members
holds for every call that the product makes on them.
"""

import inspect
import re

import carla
import fake_carla
import pytest

FAKES = [
    kind
    for _, kind in inspect.getmembers(fake_carla, inspect.isclass)
    if kind.__module__ == "fake_carla"
]
METHODS = [
    (kind, name)
    for kind in FAKES
    for name, member in vars(kind).items()
    if name[0] != "_" and callable(member)
]


def real_counts(method):
    """How many positional arguments, self included, the binding's own signatures accept."""
    counts = set()
    for signature in re.findall(r"^\w+\( (.*)\) -> ", method.__doc__, re.MULTILINE):
        required, total = (
            len(re.findall(r"\(\w+\)\w+", part))
            for part in (signature.partition("[")[0], signature)
        )
        counts.update(range(required, total + 1))
    return counts


def test_signatures_are_read_as_the_client_enforces_them():
    assert real_counts(carla.Map.get_spawn_points) == {1}
    assert real_counts(carla.Map.get_waypoint) == {2, 3, 4}


@pytest.mark.parametrize("kind, name", [*METHODS, (fake_carla.Client, "__init__")], ids=str)
def test_the_client_has_each_method_with_as_many_positional_arguments(kind, name):
    parameters = inspect.signature(getattr(kind, name)).parameters.values()
    required = sum(parameter.default is parameter.empty for parameter in parameters)
    assert all(parameter.kind is parameter.POSITIONAL_ONLY for parameter in parameters)
    real = getattr(getattr(carla, kind.__name__), name)
    assert set(range(required, len(parameters) + 1)) <= real_counts(real)


@pytest.mark.parametrize("kind", FAKES, ids=str)
def test_the_client_has_each_class_and_attribute(kind):
    source = "".join(inspect.getsource(base) for base in kind.__mro__ if base in FAKES)
    assert set(re.findall(r"\bself\.([a-z]\w*)", source)) <= set(dir(getattr(carla, kind.__name__)))
