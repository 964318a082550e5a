"""The words for any result."""

from typing import Any

from bayesconf._shared.interface.wording import Wording
from bayesconf.results.comparison import GroupComparison
from bayesconf.results.conditions import ConditionFits
from bayesconf.results.evidence import Evidence
from bayesconf.results.group import GroupFit
from bayesconf.results.population import PopulationFit
from bayesconf.results.subject import SubjectFit
from bayesconf.wording.comparison import ComparisonWording
from bayesconf.wording.evidence import EvidenceWording
from bayesconf.wording.observers import ConditionsWording, GroupWording, SubjectWording
from bayesconf.wording.population import PopulationWording
from bayesconf.wording.recovery import RecoveryWording


def wording_of(result: Any) -> Wording[Any]:
    """Return a result's words."""
    match result:
        case SubjectFit():
            return SubjectWording(result, result._doubts)
        case GroupFit():
            return GroupWording(result, result._doubts)
        case ConditionFits():
            return ConditionsWording(result, result._doubts)
        case PopulationFit():
            return PopulationWording(result, result._doubts)
        case GroupComparison():
            return ComparisonWording(result, result._doubts)
        case Evidence():
            return EvidenceWording(result, result._doubts)
    return RecoveryWording(result, result._doubts)
