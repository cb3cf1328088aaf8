"""Episodes over a pool: resets, pending steps, calls and snapshots."""
