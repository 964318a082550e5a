"""All that we use of PyMC and PyTensor that they do not promise to keep.

Each function has a test of its own, and pyproject.toml bounds both libraries' versions.
"""

from typing import Any

import pymc as pm
from pytensor.graph import Variable
from pytensor.graph.rewriting.utils import rewrite_graph


def unconstrained(model: pm.Model, rv: Any, value: Any) -> Any:
    """Map a value of one of the model's free variables to the space that inference works in."""
    transform = model.rvs_to_transforms[rv]
    return value if transform is None else transform.forward(value, *rv.owner.inputs)


def simplified(log_density: Variable) -> Variable:
    """Return a smaller and numerically stabler graph, without its checks of parameters.

    It is still fit to be differentiated: the marks that stop a gradient are kept.
    """
    rewrites = "canonicalize", "stabilize", "local_remove_check_parameter"
    graph: Any = rewrite_graph(log_density, rewrites, clone=True, exclude=["local_view_op"])
    return graph
