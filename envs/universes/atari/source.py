"""A game as a source. A control step is one frame."""

from pathlib import Path
from typing import Any

import ale_py
import numpy as np
from gymnasium import spaces

from ....configs.errors import refusal
from ....protocol import INTERLUDE, LAST, MID, Camera, Outcome, Size, Source, State
from ...rendering.foreign import refuse_camera
from .screen import Screen
from .settings import Settings

_NOOP, _FIRE = ale_py.Action.NOOP, ale_py.Action.FIRE
_DRAWS = 1024  # frames whose stickiness is drawn at a time


class AtariSource(Source):
    """The emulator's own stickiness is in none of its snapshots, so actions stick here instead."""

    control_timestep = 1 / 60
    public = ("ale", "action_meanings")

    def __init__(self, rom: Path, settings: Settings, seed: int) -> None:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale = ale_py.ALEInterface()
        ale.setFloat("repeat_action_probability", 0.0)
        self._path, self._settings = rom, settings
        self._load(seed)
        self._actions = (
            ale.getLegalActionSet() if settings.full_action_space else ale.getMinimalActionSet()
        )
        self._numbers = [action.value for action in self._actions]
        self.action_meanings = [action.name for action in self._actions]
        self.action_space = spaces.Discrete(len(self._actions))
        self.channels = {"state": spaces.Box(0, 255, (ale.getRAMSize(),), np.uint8)}
        self._screen = Screen(ale, pools=settings.held > 1)
        self._goes_on, self._lives, self._frames, self._last = False, 0, 0, _NOOP
        # What compiled code has done ahead of the calls that will ask for it.
        self._frames_ahead, self._reward_ahead, self._reset_ahead = 0, 0.0, False

    def _load(self, seed: int) -> None:
        """Seeds as Gymnasium does. Only a fresh load gives a game's first reset."""
        ale, (noops, sticks) = self.ale, np.random.SeedSequence(seed).generate_state(2).tolist()
        self._noops, self._sticks = np.random.default_rng(noops), np.random.RandomState(sticks)
        self._stuck: list[bool] = []
        ale.setInt("random_seed", int(np.array(sticks, np.uint32).view(np.int32)))
        ale.loadROM(self._path)
        for name, offered, choose in (
            ("mode", ale.getAvailableModes(), ale.setMode),
            ("difficulty", ale.getAvailableDifficulties(), ale.setDifficulty),
        ):
            value = getattr(self._settings, name)
            if value is not None and value not in offered:
                nearest = min(offered, key=lambda own: abs(own - value))
                raise refusal(
                    f"env_kwargs.{name}", value, f"use one of {offered}. Did you mean {nearest}?"
                )
            if value is not None:
                choose(value)
        self._goes_on = False

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        is_reset, self._reset_ahead, self._frames_ahead = self._reset_ahead, False, 0
        if seed is not None:
            self._load(seed)
        if not self._goes_on:
            self._start_game(is_reset and seed is None)
        self._goes_on = False
        if self._settings.fire_on_reset and self._actions[1:2] == [_FIRE]:
            for action in self._actions[1:3]:
                for _ in range(self._settings.held):
                    self._act(action)
            if self.ale.game_over():
                self._start_game()
        self._lives = self.ale.lives()
        self._screen.start()

    def _start_game(self, is_reset: bool = False) -> None:
        most = self._settings.noop_max
        if not is_reset:
            self.ale.reset_game()
        self._last = _NOOP
        for _ in range(self._noops.integers(1, most + 1) if most else 0):
            self._act(_NOOP)
            if self.ale.game_over():
                self.ale.reset_game()
        self._frames = 0

    def _draw_sticks(self) -> None:
        """The next frame's is the last in the list. The emulator draws for two players."""
        draws = self._sticks.randint(0, 2**32, 2 * _DRAWS, np.uint32)[::2]
        self._stuck[:0] = (draws / 2**32 < np.float32(self._settings.sticky))[::-1].tolist()

    def _act(self, action: Any) -> int:
        if self._settings.sticky:
            if not self._stuck:
                self._draw_sticks()
            action = self._last if self._stuck.pop() else action
        self._last = action
        return self.ale.act(action)

    def order_reset(self) -> bool:
        """Whether the next reset starts a game. If so, the caller must reset the emulator."""
        self._reset_ahead = not self._goes_on
        return self._reset_ahead

    def order(self, action: int, frames: int) -> tuple[int, ...]:
        """A `pool.ORDER` for at most so many frames."""
        limit, wanted, held = self._settings.frames, self._numbers[action], 0
        frames = min(frames, limit - self._frames) if limit else frames
        if self._settings.sticky and len(self._stuck) <= frames:
            self._draw_sticks()
        while self._settings.sticky and held < frames and self._stuck[-1 - held]:
            held += 1
        lives = self._lives if self._settings.life_loss else -1
        return frames, held, self._last.value, wanted, lives, *self._screen.order()

    def take_over(self, action: int, held: int, frames: int, reward: int) -> None:
        """After an order, of which these frames were run."""
        self._frames_ahead, self._reward_ahead = frames, float(reward)
        self._last = self._actions[action] if frames > held else self._last
        del self._stuck[-frames:]
        self._screen.take_over(frames)

    def advance(self, action: Any) -> Outcome:
        self._frames += 1
        if self._frames_ahead:
            reward, self._frames_ahead = self._reward_ahead, self._frames_ahead - 1
            if self._frames_ahead:
                return MID, 0.0, 1.0
        else:
            reward = float(self._act(self._actions[action]))
            self._screen.grab()
        if self.ale.game_over():
            return LAST, reward, 0.0
        if self._frames == self._settings.frames:
            return LAST, reward, 1.0
        if self._settings.life_loss:
            before, self._lives = self._lives, self.ale.lives()
            if self._lives < before and self._lives:  # after the last life, the game's end follows
                self._goes_on = True
                return INTERLUDE, reward, 0.0
        return MID, reward, 1.0

    def observe(self, channel: str) -> Any:
        return self.ale.getRAM()

    def info(self) -> dict[str, Any]:
        return {"lives": self.ale.lives()}

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        refuse_camera(camera)
        return self._screen.image(kind, size, pooled=True)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        refuse_camera(camera)
        return self._screen.image("pixels", size, pooled=False)

    def get_state(self) -> State:
        return {
            "emulator": self.ale.cloneState(include_rng=True).serialize(),
            "screen": self._screen.get_state(),
            "random": (
                self._noops.bit_generator.state,
                self._sticks.get_state(),
                list(self._stuck),
            ),
            "game": (self._goes_on, self._lives, self._frames, self._last.value),
        }

    def set_state(self, state: State) -> None:
        saved = ale_py.ALEState(state["emulator"])
        # Qbert keeps a little outside the emulator's state, which tells whether it has just begun.
        self.ale.reset_game()
        if saved.getEpisodeFrameNumber():
            self.ale.act(_NOOP)
        self.ale.restoreState(saved)
        self._screen.set_state(state["screen"])
        self._noops.bit_generator.state, sticks, stuck = state["random"]
        self._sticks.set_state(sticks)
        self._goes_on, self._lives, self._frames, last = state["game"]
        self._stuck, self._last = list(stuck), ale_py.Action(last)
        self._frames_ahead, self._reset_ahead = 0, False
