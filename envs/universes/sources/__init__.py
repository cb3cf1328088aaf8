"""Other libraries' environments as sources. `detect` finds the one that fits."""
