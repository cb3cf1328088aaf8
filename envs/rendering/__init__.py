"""Drawing.

A `simulation` holds a MuJoCo source's model and its `look`, and draws them with one kind of
`renderer`: exactly with `opengl`, or fast with the `tracer`. `external` calls the `render()` of any
other environment.
"""
