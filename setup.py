"""Maps the repository root to the package `envpair`. The metadata is in pyproject.toml."""

from setuptools import find_packages, setup

FOLDERS = (
    "configs",
    "foreign",
    "migrations",
    "protocol",
    "wrappers",
    "envs",
    "experiments",
    "scripts",
    "testing",
)

setup(
    script_name=__file__,  # keeps this file out of the wheel
    package_dir={"envpair": "."},
    packages=[
        "envpair",
        *(f"envpair.{name}" for name in find_packages(include=[f"{top}*" for top in FOLDERS])),
    ],
    package_data={"envpair": ["py.typed"], "envpair.experiments": ["*.csv"]},
    include_package_data=False,
)
