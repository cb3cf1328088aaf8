"""Workers as actors on the Ray cluster that the user has initialised."""

import sys
from collections.abc import Sequence
from typing import Any

from ...configs.errors import refusal, require_extra
from .link import Link
from .worker import Worker


def cluster_cpus() -> int:
    """Returns the number of the Ray cluster's CPUs.

    It also checks that there is a cluster: most of Ray's calls would quietly start one.
    """
    require_extra("ray", "ray")
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        allowed = (
            "there is no Ray cluster. Call ray.init() first; envpair never starts or joins one."
        )
        raise refusal("backend", "ray", allowed)
    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


class RayLink(Link):
    backend = "ray"
    is_local = False

    def __init__(self) -> None:
        cluster_cpus()
        self._ray: Any = sys.modules["ray"]
        # An actor that reserved a CPU would wait for ever beside a learner that holds them all.
        options = {"num_cpus": 0, "scheduling_strategy": "SPREAD"}
        self._actor = self._ray.remote(**options)(Worker).remote()
        self._reply: Any = None

    def send(self, message: bytes) -> None:
        if self._ray.is_initialized():
            self._reply = self._actor.handle.remote(message)

    def receive(self, token: bytes = b"") -> bytes:
        if not self._ray.is_initialized():
            raise EOFError("Ray was shut down")
        try:
            return self._ray.get(self._reply)
        except self._ray.exceptions.RayError as error:
            raise EOFError(type(error).__name__) from error

    @classmethod
    def ready(cls, links: Sequence["RayLink"], timeout: float) -> list["RayLink"]:
        ray = links[0]._ray
        replies = [link._reply for link in links]
        if not ray.is_initialized():
            return list(links)
        ray.wait(replies, timeout=timeout)
        arrived = set(ray.wait(replies, num_returns=len(replies), timeout=0)[0])
        return [link for link in links if link._reply in arrived]

    def kill(self) -> None:
        if self._ray.is_initialized():
            self._ray.kill(self._actor)
