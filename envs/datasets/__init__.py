"""Recording episodes as Minari or RLlib datasets, and reading them back."""

from ...configs.errors import require_extra

require_extra("datasets", "h5py", "lz4", "minari", "msgpack_numpy", "pyarrow")
