"""What any agent's experiment needs: run folders, suites and comparisons.

`run.Run` writes a folder: `folders` says what the run is, `metrics` and `events` hold its numbers,
and `checkpoints` holds where it stands, with the `parts` that it keeps. `comparison.compare` reads
such folders with `results`, names their tasks and methods with `naming`, and gives `tables` and
`plots`. `agents` has those of `envpair train`, from which `policies` loads a trained one.
"""
