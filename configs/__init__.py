"""What to build: the config, names, seeds, presets and absl flags."""
