"""Draws the manual's pictures into docs/images: python docs/pictures.py"""

from pathlib import Path
from typing import Any

import numpy as np
from dm_control import suite
from PIL import Image, ImageDraw

import envpair

FOLDER = Path(__file__).with_name("images")
CAPTION = 16  # pixels
SCENES = (
    "HalfCheetahVel-v0",
    "SawyerReachMT-v0",
    "SawyerPegMT-v0",
    "SawyerPegMT4box-v0",
    "SawyerButtons-v0",
    "SawyerShelfMT-v0",
)

Tile = tuple[str, np.ndarray]


def observation(name: str, **fields: Any) -> np.ndarray:
    """Returns an environment's observation after five random steps."""
    with envpair.load(name, api="gymnasium", **{"seed": 0} | fields) as env:
        seen, _ = env.reset()
        env.action_space.seed(0)
        for _ in range(5):
            seen, *_ = env.step(env.action_space.sample())
    return seen


def save(file: str, tiles: list[Tile], columns: int, side: int) -> None:
    rows = -(-len(tiles) // columns)
    sheet = Image.new("RGB", (columns * (side + 4), rows * (side + CAPTION + 4)), "white")
    for number, (caption, pixels) in enumerate(tiles):
        x = number % columns * (side + 4)
        y = number // columns * (side + CAPTION + 4)
        sheet.paste(Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST), (x, y))
        ImageDraw.Draw(sheet).text((x + 1, y + side + 1), caption, "black")
    sheet.save(FOLDER / file, optimize=True)


def overview() -> None:
    names: tuple[str, ...] = (
        "dm-cheetah-run",
        "dm-walker-walk-distractor",
        "Ant-v5",
        "SawyerButtons-v0",
    )
    names += ("atari-Breakout",)
    tiles = [(f"pixels-{name}", observation(f"pixels-{name}", image_size=168)) for name in names]
    save("overview.png", tiles, columns=5, side=168)


def qualities() -> None:
    names = "dm-cartpole-swingup", "dm-cheetah-run", "dm-humanoid-walk", "Hopper-v5", "SawyerPeg-v0"
    exact, fast = (
        [observation(f"pixels-{name}", render_quality=quality) for name in names]
        for quality in ("exact", "fast")
    )
    errors = np.abs(np.array(exact, int) - fast)
    tiles = [(f"{name}, exact", frame) for name, frame in zip(names, exact)]
    tiles += [("fast", frame) for frame in fast]
    tiles += [(f"mean error {e.mean():.2f}", (8 * e).clip(0, 255).astype(np.uint8)) for e in errors]
    save("qualities.png", tiles, columns=5, side=168)


def contact_sheet() -> None:
    tiles = []
    side = 128
    for seed, (domain, tasks) in enumerate(suite.TASKS_BY_DOMAIN.items()):
        name = f"pixels-dm-{domain}-{tasks[0]}-distractor"
        tiles.append((domain, observation(name, image_size=side, seed=seed)))
    for scene in SCENES:
        second = {"aux_camera": scene.startswith("Sawyer")}
        views = observation(f"pixels-{scene}", image_size=side, env_kwargs=second)
        captions = scene.removesuffix("-v0"), "its second camera"
        tiles += zip(captions, views.reshape(-1, side, side, 3))
    save("contact-sheet.png", tiles, columns=6, side=side)


def looks() -> None:
    keys = "colors", "textures", "lights", "camera"
    tiles = []
    fields = {"image_size": 128}
    for name, seed in (("dm-walker-walk", 0), ("Hopper-v5", 1)):
        for strength in (0.2, 0.5, 1.0):
            tables = {key: {key: strength} for key in keys} | {"all": dict.fromkeys(keys, strength)}
            tiles.append(("plain", observation(f"pixels-{name}", seed=seed, **fields)))
            for label, table in tables.items():
                frame = observation(f"pixels-{name}", seed=seed, randomize=table, **fields)
                tiles.append((f"{label} {strength}", frame))
    save("looks.png", tiles, columns=6, side=128)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    overview()
    qualities()
    contact_sheet()
    looks()
