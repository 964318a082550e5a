"""A crowd's votes, with each task's class summed out."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import TensorVariable

from ddcrowd.distributions.ops import GRAPHS, DrawVotes
from ddcrowd.kernels.crowd import log_shares
from ddcrowd.kernels.votes import Sources, posterior, state_likelihoods, state_prior

_AXES = "(row,answer,state),(task_,state),(vote),(vote),(vote)"
_SOURCE_AXES = ",(row),(vote),(source),(source),(source)"


class Votes:
    """The answers of several workers to several tasks, whose classes are not known.

    Each task has a class z, with probability ``p``, and an ease e. Worker w then answers k with

        P(k | z, e) = softmax over k of (e × drift[w, z, k] + bias[w, k]).

    With two classes, and a ``drift`` of 2μ/σ² by worker and class, that is the diffusion's
    P(right) = S(2μ/σ²). Class and ease are summed out, so the log density has one term for each
    task, and has gradients for NUTS. Tasks, workers and answers are numbered from 0.

    Parameters
    ----------
    name : str
        Leave it out of ``Votes.dist``, which takes the same other arguments.
    drift : (worker,), (worker, class) or (worker, class, answer)
        The first two are the drift toward the right answer, with none toward any other. For a drift
        that differs from vote to vote, give each vote a "worker" of its own.
    bias : (worker, answer) or (answer,), optional
    task, worker : (vote,)
    p, logit_p : (class,) or (task, class)
        One of them: the probabilities of the classes, or their log weights.
    ease, ease_p : (node,), optional
        The values that a task's ease may have, and their probabilities, which are equal by
        default. Without ``ease`` it is always 1. The values may also be by worker and node.
    weight : (vote,), optional
        The power to which each vote's probability is raised. It does not affect draws.
    sources : Sources, optional
        Answers that some votes may repeat instead. The density includes those that were seen, and
        draws are given them.
    logit_follow : (worker,)
        With ``sources``, the log odds of repeating one.
    **options
        Such as ``observed`` and ``dims``.

    Examples
    --------
    >>> import pymc as pm
    >>> task, worker, label = [0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 0, 1]
    >>> with pm.Model() as model:
    ...     skill = pm.Normal("skill", 1, 1, shape=2)
    ...     votes = Votes("votes", skill, task=task, worker=worker, p=[0.5, 0.5], observed=label)
    """

    def __new__(cls, name: str, drift: Any, bias: Any = None, **options: Any) -> Any:
        parameters, rest = _parameters(drift, bias, **options)
        if "observed" in rest:
            _check_positions("observed", rest["observed"])
        return pm.CustomDist(name, *parameters, **_definition(parameters), **rest)

    @classmethod
    def dist(cls, drift: Any, bias: Any = None, **options: Any) -> TensorVariable:
        """Return the distribution, outside any model."""
        parameters, rest = _parameters(drift, bias, **options)
        return pm.CustomDist.dist(
            *parameters, class_name="Votes", **_definition(parameters), **rest
        )

    @staticmethod
    def class_probabilities(
        label: Any, drift: Any, bias: Any = None, **options: Any
    ) -> TensorVariable:
        """Return P(class | votes) by task, given each vote's ``label`` and the same arguments."""
        parameters, rest = _parameters(drift, bias, **options)
        if rest:
            raise TypeError(f"Votes has no argument {next(iter(rest))!r}.")
        _check_positions("label", label)
        states = posterior(GRAPHS, _log_joint(_tensor(label), *parameters))[1]
        return states.reshape((states.shape[0], parameters[0].shape[1], -1)).sum(axis=2)


def _parameters(
    drift: Any,
    bias: Any,
    *,
    task: Any,
    worker: Any,
    p: Any = None,
    logit_p: Any = None,
    ease: Any = (1.0,),
    ease_p: Any = None,
    weight: Any = None,
    sources: Sources | None = None,
    logit_follow: Any = None,
    **rest: Any,
) -> tuple[list[Any], dict[str, Any]]:
    """Return the arguments of `_log_joint`, and the options that are PyMC's."""
    if (p is None) == (logit_p is None):
        raise ValueError("Give the classes' shares as either p= or logit_p=.")
    if (sources is None) != (logit_follow is None):
        raise ValueError("sources= and logit_follow= go together. Give both, or neither.")
    if rest.get("size"):
        raise ValueError("Votes has one value for each vote, and takes no size=.")
    _check_positions("task", task)
    _check_positions("worker", worker)
    drift, ease, task, worker = map(_tensor, (drift, ease, task, worker))
    logit_p = _log(p) if logit_p is None else _tensor(logit_p)
    count = logit_p.shape[-1]
    if drift.ndim not in (1, 2, 3):
        raise ValueError("drift must be by worker, by worker and class, or by those and answer.")
    if drift.ndim < 3:
        drift = pt.shape_padright(drift, 3 - drift.ndim) * pt.eye(count)
    if bias is None or (bias := _tensor(bias)).ndim < 2:
        bias = pt.zeros((drift.shape[0], count)) + (0.0 if bias is None else bias)
    ease = pt.atleast_2d(ease)
    rows = pt.eq(ease.shape[0], 1) | pt.eq(ease.shape[0], drift.shape[0])
    bias = _ALIKE(
        bias,
        pt.eq(bias.shape[0], drift.shape[0]),
        pt.eq(bias.shape[1], count),
        pt.eq(drift.shape[2], count),
        rows,
    )
    log_mass = pt.zeros(ease.shape[-1]) if ease_p is None else _log(ease_p)
    log_mass = log_shares(GRAPHS, log_mass)
    prior = pt.atleast_2d(state_prior(log_shares(GRAPHS, logit_p), log_mass))
    weight = pt.ones(task.shape) if weight is None else _tensor(weight)
    following = [] if sources is None else list(map(_tensor, (logit_follow, *sources)))
    table = GRAPHS.answer_table(drift, bias, ease)[0]
    return [table, prior, task, worker, weight, *following], rest


def _tensor(values: Any) -> Any:
    """Return a tensor. Whole numbers get room for the arithmetic that is done with them."""
    values = values if isinstance(values, TensorVariable) else pt.as_tensor(np.asarray(values))
    return values if values.dtype.startswith("float") else values.astype("int64")


def _log(shares: Any) -> Any:
    if not isinstance(shares, TensorVariable) and not (np.asarray(shares) >= 0).all():
        raise ValueError("p and ease_p are probabilities, and cannot be negative.")
    return pt.log(_tensor(shares).astype(float))


def _check_positions(what: str, values: Any) -> None:
    if not isinstance(values, TensorVariable):
        values = np.asarray(values)
        if values.dtype.kind not in "biu" or values.ndim != 1 or (values < 0).any():
            raise ValueError(
                f"{what} must be a whole number from 0 for each vote, as pd.factorize gives."
            )


def _definition(parameters: list[Any]) -> dict[str, Any]:
    axes = _AXES + (_SOURCE_AXES if len(parameters) > 5 else "")
    return {"dist": _draw, "logp": _logp, "signature": f"{axes}->(vote)"}


_ALIKE = CheckAndRaise(
    ValueError, "drift, bias, p and ease must agree in their numbers of workers and of classes."
)
_IN_RANGE = CheckAndRaise(
    ValueError,
    "Votes needs a task, a worker and an answer for each vote; a drift for each worker; as many "
    "classes in p as in drift; and a row of p for each task, if it has rows. So do its sources.",
)


def _in_range(table: Any, prior: Any, task: Any, worker: Any, following: Any) -> list[Any]:
    """Return what must hold of the indices, since the kernels do not check them."""
    inside = (task >= 0) & (worker >= 0) & (worker < table.shape[0])
    rows = pt.eq(prior.shape[0], 1) | (task.max() < prior.shape[0])
    same = pt.eq(worker.size, task.size), pt.eq(prior.shape[1], table.shape[2])
    if not following:
        return [inside.all(), rows, *same]
    follow, of_vote, *sources = following
    limits = pt.stack([task.max() + 1, table.shape[0], table.shape[1]])[:, None]
    known = (pt.stack(sources) < limits) & (pt.stack(sources) >= np.array([[0], [0], [-1]]))
    sizes = pt.eq(follow.size, table.shape[0]), pt.eq(of_vote.size, task.size)
    return [inside.all(), rows, *same, known.all(), pt.all(of_vote < sources[0].size), *sizes]


def _log_joint(
    label: Any, table: Any, prior: Any, task: Any, worker: Any, weight: Any, *following: Any
) -> Any:
    """Return log P(votes, state), by task and state. The kernels do not check their indices."""
    label = label.astype("int64")
    known = pt.all((label >= 0) & (label < table.shape[1]))
    sizes = pt.eq(label.size, task.size) & pt.eq(weight.size, task.size)
    label = _IN_RANGE(label, known, sizes, *_in_range(table, prior, task, worker, following))
    follow, sources = (following[0], Sources(*following[1:])) if following else (None, None)
    votes = task, worker, label, weight
    count = pt.maximum(prior.shape[0], task.max() + 1)
    return prior + state_likelihoods(GRAPHS, table, votes, count, follow, sources)


def _logp(label: Any, *parameters: Any) -> Any:
    return posterior(GRAPHS, _log_joint(label, *parameters))[0]


def _draw(table: Any, prior: Any, task: Any, worker: Any, weight: Any, *following: Any) -> Any:
    """The last argument is PyMC's ``size``."""
    follow, of_vote, *sources = following[:-1] or np.zeros((5, 0), int)
    count = task.size + task.max() + pt.as_tensor(sources[0]).size
    uniform = pm.Uniform.dist(size=(4, count))
    task = _IN_RANGE(task, *_in_range(table, prior, task, worker, following[:-1]))
    return DrawVotes()(table, prior, task, worker, follow, of_vote, pt.stack(sources), uniform)
