"""PyTorch's and JAX's arrays, behind one interface. Each is imported only when it is asked for."""

import abc
import functools
import importlib.util
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...configs.errors import refusal
from ...protocol import Nest

Tensor = Any


class Library(abc.ABC):
    """An array library on one device. No call changes a tensor that it is given."""

    @abc.abstractmethod
    def tensor(self, array: np.ndarray) -> Tensor:
        """Puts an array on the device, without waiting for the transfer."""

    @abc.abstractmethod
    def joined(self, tensors: Sequence[Tensor], axis: int) -> Tensor: ...

    @abc.abstractmethod
    def with_rows(self, tensor: Tensor, ids: np.ndarray, rows: Tensor) -> Tensor: ...

    @abc.abstractmethod
    def free_bytes(self) -> int:
        """Returns the free memory of the graphics card."""

    @abc.abstractmethod
    def _array(self, value: object) -> object:
        """Converts a tensor to a NumPy array, and leaves any other value alone."""

    def tensors(self, nest: Nest) -> Nest:
        """Converts each array of numbers in a nest to a tensor.

        Text and the like stay as they are.
        """
        if isinstance(nest, Mapping):
            return {key: self.tensors(part) for key, part in nest.items()}
        if isinstance(nest, tuple):
            return tuple(map(self.tensors, nest))
        is_numbers = isinstance(nest, np.ndarray | np.generic) and nest.dtype.kind in "biuf"
        return self.tensor(np.asarray(nest)) if is_numbers else nest

    def arrays(self, nest: Nest) -> Nest:
        if isinstance(nest, Mapping):
            return {key: self.arrays(part) for key, part in nest.items()}
        return tuple(map(self.arrays, nest)) if isinstance(nest, tuple) else self._array(nest)


class _Torch(Library):
    def __init__(self, device: str) -> None:
        import torch

        self._torch = torch
        self._device = torch.device(device)
        if device != "cpu":
            _check_card(device, torch.cuda.device_count(), "a CUDA build of PyTorch")

    def tensor(self, array: np.ndarray) -> Tensor:
        if self._device.type == "cpu":
            return self._torch.from_numpy(array if array.flags.writeable else array.copy())
        view = self._torch.from_numpy(array)
        # PyTorch keeps pinned memory from its next user until the stream has made the copy.
        pinned = self._torch.empty(view.shape, dtype=view.dtype, pin_memory=True).copy_(view)
        return pinned.to(self._device, non_blocking=True)

    def joined(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        return self._torch.cat(list(tensors), axis)

    def with_rows(self, tensor: Tensor, ids: np.ndarray, rows: Tensor) -> Tensor:
        return tensor.index_copy(0, self.tensor(ids), rows)

    def free_bytes(self) -> int:
        return self._torch.cuda.mem_get_info(self._device)[0]

    def _array(self, value: object) -> object:
        if not isinstance(value, self._torch.Tensor):
            return value
        is_short = value.is_floating_point() and value.element_size() < 4  # such as bfloat16
        return (value.float() if is_short else value).detach().cpu().numpy()


class _Jax(Library):
    def __init__(self, device: str) -> None:
        import jax

        self._jax = jax
        kind, _, index = device.partition(":")
        try:
            devices = jax.devices(kind)
        except RuntimeError:
            devices = []
        if device != "cpu":
            _check_card(device, len(devices), "'jax[cuda12]'")
        self._device = devices[int(index or 0)]

    def tensor(self, array: np.ndarray) -> Tensor:
        return self._jax.device_put(array, self._device)

    def joined(self, tensors: Sequence[Tensor], axis: int) -> Tensor:
        return self._jax.numpy.concatenate(tensors, axis)

    def with_rows(self, tensor: Tensor, ids: np.ndarray, rows: Tensor) -> Tensor:
        return tensor.at[ids].set(rows)

    def free_bytes(self) -> int:
        memory = self._device.memory_stats()
        return memory["bytes_limit"] - memory["bytes_in_use"]

    def _array(self, value: object) -> object:
        if not isinstance(value, self._jax.Array):
            return value
        return np.asarray(value, np.float32 if value.dtype.kind == "V" else None)  # as bfloat16 is


def library(name: str, device: str) -> Library:
    if importlib.util.find_spec(name) is None:
        raise refusal("arrays", name, f"it is not installed. Run pip install {name}.")
    return _library(name, device)


@functools.cache
def _library(name: str, device: str) -> Library:
    return (_Torch if name == "torch" else _Jax)(device)


def _check_card(device: str, cards: int, package: str) -> None:
    if not cards:
        allowed = f"no GPU can be used. It needs NVIDIA's driver and {package}; or use 'cpu'."
        raise refusal("device", device, allowed)
    if int(device.partition(":")[2] or 0) >= cards:
        raise refusal("device", device, f"the cards here are cuda:0 to cuda:{cards - 1}.")
