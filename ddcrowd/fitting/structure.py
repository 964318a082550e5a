"""From validated data to what a model of the votes is built from."""

from dataclasses import replace

import numpy as np

from ddcrowd.data.agreement import measure_agreement
from ddcrowd.data.ballots import Voters, cast
from ddcrowd.data.crowd import Crowd
from ddcrowd.data.cues import normal_scores
from ddcrowd.data.leaks import refuse_leaks
from ddcrowd.data.workflow.design import find_design
from ddcrowd.data.workflow.suggestions import independent
from ddcrowd.fitting.initialisation import dawid_skene, vote
from ddcrowd.fitting.methods import Method
from ddcrowd.models.basis import choose_basis
from ddcrowd.models.parts import CrowdStructure


def find_structure(crowd: Crowd, method: Method) -> CrowdStructure:
    """Return what these data decide about a method's model."""
    design = find_design(crowd)
    if not method.workflow:
        design = replace(design, single=np.zeros_like(design.single))
    agreement = measure_agreement(replace(crowd, weight=design.weight))
    if crowd.advised.any():  # A vote that was shown a suggestion has a source already.
        unaided = replace(crowd, weight=design.weight * (crowd.suggestion < 0))
        agreement = replace(agreement, bloc=measure_agreement(unaided).bloc)
    guess, basis = vote(independent(crowd), agreement), None
    if crowd.features is not None and method.gaussian_process:
        refuse_leaks(crowd, crowd.features, dawid_skene(crowd, guess))
        basis = choose_basis(crowd.features.to_numpy(), guess)
    scores = np.zeros(crowd.task.size)
    if method.workflow and np.isfinite(crowd.confidence).any():
        scores = normal_scores(crowd.confidence, crowd.worker)

    n_workers, voter = len(crowd.workers), crowd.worker.copy()
    voter[design.late] = n_workers + np.searchsorted(design.tired, voter[design.late])
    bloc = agreement.bloc if method.workflow else np.full(n_workers, -1)
    sources = np.zeros(bloc.max() + 1 + crowd.advised.any(), int)
    voters = Voters(
        np.concatenate([np.arange(n_workers), design.tired, sources]),
        np.where(bloc >= 0, n_workers + design.tired.size + bloc, -1),
    )
    columns = {"task": crowd.task, "voter": voter, "label": crowd.label, "score": scores}
    columns |= {"weight": design.weight, "share": crowd.weight, "suggestion": crowd.suggestion}
    columns["single"] = design.single
    rows, votes = cast(columns, crowd.queue, voters, crowd.ticks > 0)
    return CrowdStructure(voters, rows, votes, scores, design, agreement, basis, guess)
