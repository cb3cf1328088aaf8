"""Recording episodes as Minari or RLlib datasets, and reading them back.

`recording` sets up a `recorder`, which writes each `episode` to the store of one of the `formats`,
with `notes` beside it and a `manifest` for the folder. `reading` gives a `Dataset` over `readers`,
and `windows` draws batches from it.
"""

from ...configs.errors import require_extra

require_extra("datasets", "h5py", "lz4", "minari", "msgpack_numpy", "pyarrow")
