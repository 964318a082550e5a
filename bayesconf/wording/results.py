"""The words for any result."""

from typing import Any

from bayesconf._shared.interface.wording import Wording
from bayesconf.results.comparison import GroupComparison
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.evidence import Evidence
from bayesconf.results.group import GroupFit
from bayesconf.results.population import PopulationFit
from bayesconf.results.recovery import Recovery
from bayesconf.results.subject import SubjectFit
from bayesconf.wording.comparison import ComparisonWording
from bayesconf.wording.evidence import EvidenceWording
from bayesconf.wording.observers import ConditionsWording, GroupWording, SubjectWording
from bayesconf.wording.population import PopulationWording
from bayesconf.wording.recovery import RecoveryWording

WORDINGS: dict[type, type[Wording[Any]]] = {
    SubjectFit: SubjectWording,
    GroupFit: GroupWording,
    ConditionFits: ConditionsWording,
    PopulationFit: PopulationWording,
    GroupComparison: ComparisonWording,
    Evidence: EvidenceWording,
    Recovery: RecoveryWording,
}


def wording_of(result: Any) -> Wording[Any]:
    """Return a result's words."""
    wording = next(words for kind, words in WORDINGS.items() if isinstance(result, kind))
    return wording(result, result._doubts)
