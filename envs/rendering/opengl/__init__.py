"""OpenGL rendering that is right from any thread."""
