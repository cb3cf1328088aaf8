"""A dataset's folder, and the manifest file that describes the dataset."""

import dataclasses
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gymnasium import Space, spaces
from minari.serialization import deserialize_space, serialize_space

from ... import storage
from ...configs.errors import refusal, suggestion
from ...protocol import nests

VERSION = 4
FILE = "_envpair.json"  # Parquet readers pass over names that start with an underscore
MINARI_FILE = "data/metadata.json"
MAIN_FILE = "data/main_data.hdf5"
MAX_ID_LENGTH = 200
_ID = re.compile(r"(?:[-\w]{2,}/)*[-\w]+-v(?:0|[1-9][0-9]*)")

Root = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Manifest:
    dataset_id: str
    format: str
    observation_space: Space[Any]
    action_space: Space[Any]
    env_spec: str | None  # as `EnvSpec.to_json` writes it
    eval_env_spec: str | None
    metadata: dict[str, Any]  # Minari's descriptive keys and reference scores
    options: dict[str, Any]  # the format's own
    version: int = VERSION

    def write(self, folder: Path) -> None:
        fields = vars(self) | {
            "observation_space": json.dumps(_described(self.observation_space)),
            "action_space": json.dumps(_described(self.action_space)),
        }
        storage.write(folder / FILE, json.dumps(fields, indent=2))

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            fields = json.loads((folder / FILE).read_bytes())
            version = fields["version"]
            if version in range(1, VERSION + 1):
                for key in ("observation_space", "action_space"):
                    fields[key] = space_from_json(fields[key])
                return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{folder / FILE} is damaged: {error}") from None
        raise ValueError(f"{folder} has version {version}; this envpair reads up to {VERSION}.")

    def replace(self, **fields: Any) -> "Manifest":
        return dataclasses.replace(self, **fields)


def _described(space: Space[Any]) -> dict[str, Any]:
    """Returns Minari's description of a space, with each dict's keys added, as JSON alters them."""
    if isinstance(space, spaces.Dict):
        parts = {str(key): _described(part) for key, part in space.items()}
        return {"type": "Dict", "subspaces": parts, "keys": list(space)}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "subspaces": list(map(_described, space.spaces))}
    return json.loads(serialize_space(space))


def space_from_json(text: str) -> Space[Any]:
    return _in_order(json.loads(text))


def _in_order(described: dict[str, Any]) -> Space[Any]:
    """Rebuilds a space from Minari's description, with each dict's keys in their order."""
    if described["type"] == "Dict":
        parts = described["subspaces"]
        keys = described.get("keys", parts)
        return nests.dict_space(zip(keys, map(_in_order, parts.values())))
    if described["type"] == "Tuple":
        return spaces.Tuple(map(_in_order, described["subspaces"]))
    return deserialize_space(described)


def root_folder(root: Root) -> Path:
    default = os.environ.get("MINARI_DATASETS_PATH") or "~/.minari/datasets"
    return Path(default if root is None else root).expanduser().absolute()


def folder_of(dataset_id: str, root: Root) -> Path:
    fits = isinstance(dataset_id, str) and len(dataset_id) <= MAX_ID_LENGTH
    # Minari takes any folder that holds one named "data" for a dataset.
    if not (fits and _ID.fullmatch(dataset_id)) or "data" in dataset_id.split("/"):
        raise refusal(
            "dataset_id",
            dataset_id,
            "use [namespace/]name-v<number>, such as 'walker/random-v0', of letters, digits, _ and "
            "-. A namespace has at least two characters, and is not 'data'.",
        )
    return root_folder(root) / dataset_id


def list_ids(root: Root) -> list[str]:
    """Returns the datasets under a root."""
    top = root_folder(root)
    dataset_ids = []
    for folder, inner, files in os.walk(top):
        is_dataset = FILE in files or Path(folder, MINARI_FILE).exists()
        visible = [name for name in inner if not name.startswith(".") and name != "data"]
        inner[:] = [] if is_dataset else visible
        if is_dataset:
            dataset_ids.append(Path(folder).relative_to(top).as_posix())
    return sorted(dataset_ids)


def existing_folder(dataset: str | os.PathLike[str], root: Root) -> Path:
    """Returns a dataset's folder, given its id or the folder's own path."""
    is_id = isinstance(dataset, str) and _ID.fullmatch(dataset)
    candidates = [folder_of(str(dataset), root)] if is_id else []
    if isinstance(dataset, str | os.PathLike) and (root is None or not is_id):
        candidates.append(Path(dataset).expanduser().absolute())
    for folder in candidates:
        if (folder / FILE).exists() or (folder / MINARI_FILE).exists():
            storage.check_self_contained(folder)
            return folder
    if not is_id and not any(map(os.path.isdir, candidates)) and isinstance(dataset, str):
        folder_of(dataset, root)  # which says what an id is
    if not is_id:
        raise FileNotFoundError(f"{dataset} is no dataset's folder.")
    hint = suggestion(dataset, list_ids(root))
    raise FileNotFoundError(f"There is no dataset {dataset!r} in {root_folder(root)}.{hint}")
