"""The words for any result."""

from typing import Any

from bayesconf._shared.interface.wording import Wording
from ddcrowd.results.batch import Batch
from ddcrowd.results.questions import QuestionFits
from ddcrowd.results.ranking import Ranking
from ddcrowd.wording.crowd import BatchWording, CrowdWording, QuestionsWording
from ddcrowd.wording.ranking import RankingWording


def wording_of(result: Any) -> Wording[Any]:
    """Return a result's words."""
    if isinstance(result, Ranking):
        return RankingWording(result, result._doubts)
    if isinstance(result, QuestionFits):
        return QuestionsWording(result)
    return (BatchWording if isinstance(result, Batch) else CrowdWording)(result, result._doubts)
