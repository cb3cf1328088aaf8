"""The description of an environment, and the ways to write one.

`config` holds `EnvConfig`, whose fields are written with `declaring`, checked by `rules`, and read
from `files` and `flags`. `names`, `seeds`, `presets`, `distraction` and `randomize` each explain
one kind of value, and `trust` says what a stored config may name.
"""
