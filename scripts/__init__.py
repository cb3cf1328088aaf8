"""The commands behind `envpair`. Each module has `define(flags)` and `run(flags, arguments)`."""
