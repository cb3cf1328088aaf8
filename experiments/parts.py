"""Saving and restoring what a run keeps, whichever framework it is from."""

import abc
import atexit
import collections
import contextlib
import functools
import itertools
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import numpy as np

from ..envs import generators
from ..foreign.python import loaded_class

_GENERATORS = np.random.Generator, np.random.RandomState, random.Random


class SelfSaving(abc.ABC):
    """A part that writes its own files into a checkpoint, as the agents of `envpair train` do."""

    @abc.abstractmethod
    def save(self, checkpoint: Path) -> dict[str, Any]:
        """Writes into that folder, and returns notes for JSON. Raises OSError if it cannot."""

    @abc.abstractmethod
    def restore(self, checkpoint: Path, notes: dict[str, Any]) -> None:
        """Reads the part back from a checkpoint.

        Raises ValueError if its files there are damaged.
        """


def state_of(part: Any) -> Any:
    """Returns a part's state, as a nest that `trees` can store.

    Raises TypeError for a part of no known kind.
    """
    if hasattr(part, "state_dict"):
        return part.state_dict()
    if _is_tensorflows(part):
        return _tensorflow_files(part)
    if isinstance(part, Mapping):
        return {key: state_of(item) for key, item in part.items()}
    if isinstance(part, list | tuple):
        return [state_of(item) for item in part]
    if isinstance(part, _GENERATORS):
        return generators.state_of(part)
    if isinstance(part, loaded_class("torch", "Generator")):
        return part.get_state()
    if isinstance(part, loaded_class("jax", "Array")):
        array = np.asarray(sys.modules["jax"].random.key_data(part) if _is_key(part) else part)
        return np.frombuffer(array.tobytes(), np.uint8)  # .npz has no bfloat16
    if _is_pytree(part):
        return state_of(sys.modules["jax"].tree_util.tree_leaves(part))
    return part.numpy() if isinstance(part, loaded_class("tensorflow", "Tensor")) else part


def restored(part: Any, state: Any) -> Any:
    """Returns a part with this state. It changes the part in place, where that is possible."""
    if hasattr(part, "state_dict"):
        part.load_state_dict(state)
    elif _is_tensorflows(part):
        _restore_tensorflow(part, state)
    elif isinstance(part, Mapping):
        items = {key: restored(part.get(key), item) for key, item in state.items()}
        if missing := part.keys() - items.keys():
            raise ValueError(f"it has no {sorted(missing)}")
        if not isinstance(part, MutableMapping):
            return type(part)(items)  # type: ignore[call-arg]
        part.update(items)
    elif isinstance(part, list):
        padded = itertools.chain(part, itertools.repeat(None))  # the saved list may be longer
        part[:] = [restored(item, saved) for item, saved in zip(padded, state)]
    elif isinstance(part, collections.deque):
        part.clear()
        part.extend(state)
    elif isinstance(part, set):
        part.clear()
        part.update(state)
    elif isinstance(part, tuple):
        listed = [restored(*pair) for pair in zip(part, state, strict=True)]
        return type(part)(*listed) if hasattr(part, "_fields") else tuple(listed)
    elif isinstance(part, _GENERATORS):
        generators.set_state(part, state)
    elif isinstance(part, loaded_class("torch", "Generator")):
        part.set_state(state)
    elif isinstance(part, (np.ndarray, *loaded_class("torch", "Tensor"))):
        if part.shape != state.shape:
            raise ValueError(f"it has the shape {tuple(state.shape)}, not {tuple(part.shape)}")
        target = part if isinstance(part, np.ndarray) else part.detach()
        target[...] = state
    elif isinstance(part, loaded_class("jax", "Array")):
        return _jax_array(part, state)
    elif _is_pytree(part):
        leaves, structure = sys.modules["jax"].tree_util.tree_flatten(part)
        return structure.unflatten(restored(tuple(leaves), state))
    elif isinstance(part, loaded_class("tensorflow", "Tensor")):
        return sys.modules["tensorflow"].convert_to_tensor(state)
    else:
        return state
    return part


def global_streams() -> dict[str, Any]:
    """Returns the state of the global random streams of Python, NumPy and any loaded PyTorch."""
    streams = {"python": random.getstate(), "numpy": np.random.get_state(legacy=False)}
    if torch := sys.modules.get("torch"):
        on_cards = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        streams["torch"] = [state.numpy() for state in (torch.get_rng_state(), *on_cards)]
    return streams


def restore_global_streams(streams: dict[str, Any], tensorflow_seed: int) -> None:
    """Restores what `global_streams` gave.

    TensorFlow's random operations have no state that can be read, so they get a new seed.
    """
    random.setstate(streams["python"])
    if streams["numpy"]["bit_generator"] == np.random.get_state(legacy=False)["bit_generator"]:
        np.random.set_state(streams["numpy"])
    if (torch := sys.modules.get("torch")) and "torch" in streams:
        on_host, *on_cards = map(torch.from_numpy, streams["torch"])
        torch.set_rng_state(on_host)
        torch.cuda.set_rng_state_all(on_cards[: torch.cuda.device_count()])
    if tensorflow := sys.modules.get("tensorflow"):
        tensorflow.random.set_seed(tensorflow_seed)


def _is_key(array: Any) -> bool:
    dtypes = sys.modules["jax"].dtypes
    return dtypes.issubdtype(array.dtype, dtypes.prng_key)


def _is_pytree(part: object) -> bool:
    jax = sys.modules.get("jax")
    return bool(jax and part is not None and not jax.tree_util.all_leaves([part]))


def _jax_array(like: Any, content: np.ndarray) -> Any:
    jax = sys.modules["jax"]
    numbers = jax.random.key_data(like) if _is_key(like) else like
    array = jax.numpy.asarray(content.view(numbers.dtype).reshape(numbers.shape))
    return (
        jax.random.wrap_key_data(array, impl=jax.random.key_impl(like)) if _is_key(like) else array
    )


def _is_tensorflows(part: object) -> bool:
    return isinstance(part, loaded_class("tensorflow.python.trackable.base", "Trackable"))


def introduce(kept: Mapping[str, Any]) -> None:
    """Links each of TensorFlow's legacy optimisers to the other parts that are kept.

    Such an optimiser saves its moments only for the variables that are in the same checkpoint.
    """
    trackables = {name: part for name, part in kept.items() if _is_tensorflows(part)}
    for optimizer in filter(_has_slots, trackables.values()):
        for name, part in trackables.items():
            setattr(_root(optimizer), f"beside_{name}", part)


def _has_slots(part: object) -> bool:
    return hasattr(part, "get_slot_names")


def _root(part: object) -> Any:
    """Returns the `tf.train.Checkpoint` that saves a part.

    A legacy optimiser always has the same one.
    """
    root = sys.modules["tensorflow"].train.Checkpoint(part=part)
    return vars(part).setdefault("_envpair_root", root) if _has_slots(part) else root


def _tensorflow_files(part: object) -> dict[str, bytes]:
    """Returns the files of TensorFlow's own checkpoint of a part.

    That format also restores variables that are made only later.
    """
    with tempfile.TemporaryDirectory() as folder, tensorflow_writing(Path(folder)):
        _root(part).write(f"{folder}/part")
        return {path.suffix: path.read_bytes() for path in Path(folder).iterdir()}


def _restore_tensorflow(part: object, files: dict[str, bytes]) -> None:
    folder = Path(tempfile.mkdtemp(dir=lasting_folder()))
    for suffix, content in files.items():
        (folder / "part").with_suffix(suffix).write_bytes(content)
    status = _root(part).read(str(folder / "part"))
    status.expect_partial().assert_existing_objects_matched()


@functools.cache
def lasting_folder() -> Path:
    """Returns a temporary folder that lasts until the process ends.

    TensorFlow reads a variable from a checkpoint only when the variable is made.
    """
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextlib.contextmanager
def tensorflow_writing(folder: Path) -> Iterator[None]:
    """Raises OSError for a write in the block that fails with TensorFlow's own error."""
    try:
        yield
    except sys.modules["tensorflow"].errors.OpError as error:
        cause = error.message.partition(" [Op:")[0].splitlines()[0].rpartition("; ")[2]
        raise OSError(f"Cannot write in {folder}: {cause}") from None
