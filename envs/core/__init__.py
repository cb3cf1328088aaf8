"""The core, which runs episodes over a pool.

`environment` takes each step through the `gate`, the check of its `actions`, the pool and the
`stages`. `pending`, `calls`, `latest` and `snapshots` hold its other state, and `arrays` and
`upload` make tensors.
"""
