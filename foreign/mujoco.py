"""The private attributes of MuJoCo's Python bindings."""

from typing import Any


def address(model_or_data: Any) -> int:
    return model_or_data._address


def new_gl_context(backend: Any) -> Any:
    """A context's destructor reads its handle, even after a failed start."""
    context = backend.GLContext.__new__(backend.GLContext)
    forget(context)
    context.__init__(1, 1)  # MuJoCo draws into a framebuffer of its own
    return context


def forget(gl_context: Any) -> None:
    """Leaves a context's destructor nothing to do."""
    gl_context._context = None
