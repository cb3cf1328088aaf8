"""The settings of an Atari game, which a config gives in `env_kwargs`."""

from dataclasses import dataclass

from ....configs import rules
from ....configs.config import EnvConfig

USUAL_STICKINESS = 0.25  # of Machado et al. (2018)
USUAL_NOOPS = 30  # of Mnih et al. (2015)

_RULES = {
    "sticky": rules.switch_or(rules.number(0, 1)),
    "noop_max": rules.integer(0, 10_000),
    "fire_on_reset": rules.boolean,
    "fire_on_life_loss": rules.boolean,
    "life_loss": rules.boolean,
    "full_action_space": rules.boolean,
    "mode": rules.optional(rules.integer(0, 255)),
    "difficulty": rules.optional(rules.integer(0, 255)),
}


@dataclass(frozen=True)
class Settings:
    """A game's settings, each of which docs/atari.md explains."""

    sticky: float = 0.0
    noop_max: int = 0
    fire_on_reset: bool = False
    fire_on_life_loss: bool = False
    life_loss: bool = False
    full_action_space: bool = False
    mode: int | None = None
    difficulty: int | None = None
    frames: int | None = 108_000  # of a game: half an hour. None where the config has a limit
    held: int = 1  # the frames that an action lasts

    @classmethod
    def of(cls, config: EnvConfig) -> "Settings":
        check = rules.table(_RULES)
        arguments = check("env_kwargs", config.env_kwargs)
        if arguments.get("sticky") is True:
            arguments["sticky"] = USUAL_STICKINESS
        if config.max_episode_steps:
            arguments["frames"] = None
        return cls(**arguments, held=config.action_repeat)
