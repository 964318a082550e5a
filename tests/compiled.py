from numba import njit


def from_python(helper):
    """Return a way to call what only kernels can."""
    return njit(lambda *arguments: helper(*arguments))
