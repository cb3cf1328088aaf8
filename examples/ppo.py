"""PPO in plain PyTorch, for discrete actions. envpair evaluates, logs and resumes.

python examples/ppo.py --env CartPole-v1 --seed 0 --root_dir runs/ppo
cd examples && envpair sweep --function ppo:train --env CartPole-v1,Acrobot-v1 --seeds 0,1,2 \\
    --root_dir runs && envpair compare runs --out report
"""

from pathlib import Path
from typing import Any

import torch
from absl import app, flags
from torch import nn
from torch.distributions import Categorical

import envpair

STEPS = 61_440
COPIES = 16
ROLLOUT = 64
EPOCHS = 10
BATCHES = 4
GAMMA = 0.99
LAMBDA = 0.95
CLIP = 0.2


def network(inputs: int, outputs: int) -> nn.Module:
    hidden = nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


@torch.no_grad()
def collect(env: Any, seen: Any, actor: nn.Module, critic: nn.Module) -> tuple[Any, list[Any]]:
    """Plays one rollout. Returns the last observations, and the rollout's columns."""
    steps = []
    for _ in range(ROLLOUT):
        choice = Categorical(logits=actor(seen))
        action = choice.sample()
        later, reward, terminated, truncated, info = env.step(action)
        reached = later.clone()
        for i in truncated.nonzero().flatten().tolist():
            reached[i] = info["final_obs"][i]
        error = reward + GAMMA * ~terminated * critic(reached)[:, 0] - critic(seen)[:, 0]
        steps.append((seen, action, choice.log_prob(action), error, terminated | truncated))
        seen = later
    observations, actions, chances, gains, ends = map(torch.stack, zip(*steps))
    for t in reversed(range(ROLLOUT - 1)):
        gains[t] += GAMMA * LAMBDA * ~ends[t] * gains[t + 1]
    columns = observations, actions, chances, gains, gains + critic(observations)[..., 0]
    return seen, [column.flatten(0, 1) for column in columns]


def train(folder: Path, config: envpair.EnvConfig, learning_rate: float = 1e-3) -> None:
    config = config.replace(
        num_envs=COPIES,
        arrays="torch",
        autoreset_mode="same_step",
        normalize_observations=True,
        normalize_rewards=True,
    )
    with envpair.Run(folder, config, {"agent": "ppo", "learning_rate": learning_rate}) as run:
        env = run.load()
        torch.manual_seed(run.config.seed)
        inputs = env.single_observation_space.shape[0]
        actor = network(inputs, env.single_action_space.n)
        critic = network(inputs, 1)
        optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], learning_rate)
        run.keep(actor=actor, critic=critic, optimizer=optimizer)
        seen = env.reset()[0]
        size = COPIES * ROLLOUT
        for step in range(run.step + size, STEPS + 1, size):
            seen, rollout = collect(env, seen, actor, critic)
            for rows in (
                rows for _ in range(EPOCHS) for rows in torch.randperm(size).chunk(BATCHES)
            ):
                observations, actions, chances, gains, targets = (
                    column[rows] for column in rollout
                )
                gains = (gains - gains.mean()) / (gains.std() + 1e-8)
                distribution = Categorical(logits=actor(observations))
                ratio = (distribution.log_prob(actions) - chances).exp()
                loss = -torch.minimum(ratio * gains, ratio.clamp(1 - CLIP, 1 + CLIP) * gains).mean()
                loss = loss + (critic(observations)[:, 0] - targets).square().mean() / 2
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            run.log(step, loss=loss)
            if step % (5 * size) == 0:
                print(step, run.evaluate(step, lambda batch: actor(batch).argmax(-1), episodes=16))


if __name__ == "__main__":
    folder = flags.DEFINE_string("root_dir", "runs/ppo", "The run's folder.")
    envpair.define_flags()
    app.run(lambda _: train(Path(folder.value), envpair.config_from_flags()))
