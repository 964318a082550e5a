"""The likelihoods, on bare arrays. Nothing here knows of PyMC or pandas.

A `kernel` is one compiled loop. It allocates little and calls few others, so that it compiles in a
fraction of a second. A `driver` strings kernels together in plain Python, so a fit compiles only
the loops that it uses. Numba compiles the drivers too when PyMC's own samplers ask for them.
"""

from numba.extending import register_jitable

from bayesconf._shared.graphs.compiling import cached_kernel, compiled_helper

_FAST = {"contract", "reassoc", "arcp"}
kernel = cached_kernel(error_model="numpy", fastmath=_FAST, no_cfunc_wrapper=True)
#: For what only kernels call.
helper = compiled_helper(error_model="numpy", fastmath=_FAST)
#: For arithmetic whose order matters, and which must vanish into the loop that calls it.
inlined = compiled_helper(error_model="numpy", fastmath={"contract"}, forceinline=True)
driver = register_jitable
