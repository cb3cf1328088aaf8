"""Drawing: MuJoCo's scenes, exactly with OpenGL or fast with the tracer, and others' images."""
