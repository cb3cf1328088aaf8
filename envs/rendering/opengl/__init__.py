"""OpenGL rendering that is right from any thread.

The `renderer` draws in a `context` of the chosen `backend`, and all contexts live on one `thread`.
`dm_contexts` moves dm_control's own there too.
"""
