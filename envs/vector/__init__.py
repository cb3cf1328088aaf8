"""Pools: many `copies` behind the interface in `pool`.

`serial` runs them in this process. `remote` runs them in workers, each of which is a `process` or a
`ray` actor behind a `link`, under `supervision`. A `worker` holds a serial pool, and its steps
travel by `wire` and through shared `observations`.
"""
