"""What is simulated, and how it is put together.

`loaders` turns a config into a `recipe`, from which `stack` builds the copies of one of the
`universes`. `backends` starts a pool of them, the `core` steps that pool, and one of the `apis`
shows it to the user. `evaluation` and `datasets` watch its steps.
"""
