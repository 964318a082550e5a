"""All that we use of PyMC and PyTensor that they do not promise to keep.

Each function has a test of its own, and pyproject.toml bounds both libraries' versions.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from numpy.lib import NumpyVersion
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import _default_transform
from pymc.logprob.transforms import Transform as Transform
from pytensor.compile import SharedVariable
from pytensor.graph import Variable, graph_replace
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType

#: The interpreter fails on an elementwise Op with more inputs than this.
MOST_OPERANDS = 30


def unconstrained(model: pm.Model, rv: Any, value: Any) -> Any:
    """Map a value of one of the model's free variables to the space that inference works in."""
    transform = model.rvs_to_transforms[rv]
    return value if transform is None else transform.forward(value, *rv.owner.inputs)


def transform_name(model: pm.Model, rv: Any) -> str:
    """Return the name of a free variable's transform, such as "log", if it has one."""
    return getattr(model.rvs_to_transforms[rv], "name", "")


def is_built_on(model: pm.Model, rv: Any, *families: str) -> bool:
    """Tell whether a variable's own distribution, or a part of it, is of some Ops, by name."""
    others = [x for x in model.basic_RVs if x is not rv]
    parts = (type(family_of(x)).__name__ for x in ancestors([rv], others) if x not in others)
    return any(family in part for part in parts for family in families)


def is_normalised(model: pm.Model, rv: Any) -> bool:
    """Tell whether a free variable's density is sure to integrate to one under its transform."""
    unsure = ["CAR", "Custom"]
    if NumpyVersion(pm.__version__) < "6.5.1":  # LKJ's constant is tested from this release on.
        unsure.append("LKJ")
    usual = type(model.rvs_to_transforms[rv]) is type(_default_transform(rv.owner.op, rv))
    return usual and not is_built_on(model, rv, *unsure)


def family_of(dist: Any) -> Any:
    """Return the Op that draws what a distribution's ``.dist`` gave, or None for anything else."""
    op = getattr(getattr(dist, "owner", None), "op", None)
    return op if hasattr(op, "dist_params") else None


def is_plain(dist: Any) -> bool:
    """Tell whether a distribution is one Op of its parameters, and no graph of other ones."""
    return isinstance(family_of(dist), RandomVariable)


def resized(dist: Any, size: Any, expand: bool = False) -> Any:
    """Return a new distribution of this size; or with ``expand``, with this size in front."""
    return change_dist_size(dist, size, expand=expand)


def generators_of(graphs: Sequence[Variable]) -> list[Variable]:
    """Return the random generators that some graphs draw from."""
    return [x for x in graph_inputs(graphs) if isinstance(x.type, RandomType)]


def parameters_of(dist: Any) -> list[Any]:
    """Return the graphs of a distribution's parameters, as its Op takes them."""
    return list(dist.owner.op.dist_params(dist.owner))


def with_parameters(rv: Any, parameters: Sequence[Any]) -> Any:
    """Return a new ``RandomVariable`` like this one, with other parameters."""
    generator_and_size = rv.owner.inputs[: -len(parameters)]
    return rv.owner.op.make_node(*generator_and_size, *parameters).outputs[rv.index]


def register_native(
    op_type: type, translate: Callable[[Any], tuple[str, dict[str, Any], int]]
) -> None:
    """Teach PyTensor's Numba back end a class of Ops.

    ``translate`` takes an Op. It returns the source of a function called ``run``, the names that
    this needs, and a version, which with the Op's ``__props__`` is the key of the disk cache.
    """
    from pytensor.link.numba.cache import compile_numba_function_src
    from pytensor.link.numba.dispatch.basic import (
        numba_njit,
        register_funcify_default_op_cache_key,
    )

    @register_funcify_default_op_cache_key(op_type)
    def funcify(op: Any, **_: Any) -> tuple[Callable, int]:
        source, names, version = translate(op)
        return numba_njit(compile_numba_function_src(source, "run", names)), version


def simplified(log_density: Variable) -> Variable:
    """Return a smaller and numerically stabler graph, without its checks of parameters.

    It is still fit to be differentiated: the marks that stop a gradient are kept.
    """
    rewrites = "canonicalize", "stabilize", "local_remove_check_parameter"
    graph: Any = rewrite_graph(log_density, rewrites, clone=True, exclude=["local_view_op"])
    return graph


def frozen(graphs: Sequence[Variable]) -> list[Variable]:
    """Return stable graphs that hold their present data, and give −inf at invalid parameters."""
    shared = [x for x in graph_inputs(graphs) if isinstance(x, SharedVariable)]
    data: Any = {x: pt.constant(x.get_value()) for x in shared if isinstance(x, pt.TensorVariable)}
    rewrites = "canonicalize", "stabilize", "local_check_parameter_to_ninf_switch"
    rewritten: Any = rewrite_graph(graph_replace(list(graphs), data), rewrites, clone=True)
    return list(rewritten)


def unchecked(graphs: Sequence[Variable]) -> list[Variable]:
    """Return graphs without their checks of distributions' parameters."""
    rewritten: Any = rewrite_graph(list(graphs), ["local_remove_check_parameter"], clone=True)
    return list(rewritten)


@node_rewriter([pt.add, pt.mul])
def _in_pairs(_: Any, node: Any) -> list[Variable] | None:
    return [reduce(node.op, node.inputs)] if len(node.inputs) > MOST_OPERANDS else None


def interpretable(graphs: Sequence[Variable]) -> list[Variable]:
    """Return graphs whose sums and products are short enough for PyTensor's interpreter."""
    rewritten: Any = rewrite_graph(list(graphs), [], custom_rewrite=in2out(_in_pairs), clone=True)
    return list(rewritten)
