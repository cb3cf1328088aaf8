"""A sampling planner that swings the cartpole up: python examples/plan.py

At each step a pool of state-only copies tries noisy versions of the plan, from the very state of
the pixel environment, and the best of them becomes the plan.
"""

import numpy as np

import envpair

COPIES = 64
HORIZON = 25
NOISE = 0.4

if __name__ == "__main__":
    env = envpair.load(
        "pixels-dm-cartpole-swingup",
        api="gymnasium",
        action_repeat=5,
        render_quality="fast",
        seed=0,
    )
    pool = envpair.load("dm-cartpole-swingup", api="gymnasium", action_repeat=5, num_envs=COPIES)
    random = np.random.default_rng(0)
    plan = np.zeros((HORIZON, 1, 1))
    env.reset()
    total = 0.0
    is_over = False
    while not is_over:
        noise = (
            NOISE
            * random.uniform(0, 2, (COPIES, 1)) ** 2
            * random.normal(size=(HORIZON, COPIES, 1))
        )
        noise[:, 0] = 0  # one copy keeps the plan as it is
        tries = np.clip(plan + noise, -1, 1)
        pool.set_state(env.get_state())
        returns = np.sum([pool.step(actions)[1] for actions in tries], axis=0)
        plan = tries[:, [returns.argmax()]]
        _, reward, _, is_over, _ = env.step(plan[0, 0])
        total = total + reward
        plan = np.concatenate([plan[1:], 0 * plan[:1]])
    print(f"return {total:.0f}")
