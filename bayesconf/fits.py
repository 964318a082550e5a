"""The results as users get them: a record that can also report itself, and ``load``."""

from pathlib import Path

from bayesconf._shared.storage import PathLike, load_tree
from bayesconf._shared.waiting import waiting
from bayesconf.results.base import Record
from bayesconf.results.conditions import ConditionsRecord
from bayesconf.results.group import GroupRecord
from bayesconf.results.population import PopulationRecord
from bayesconf.results.recovery import RecoveryRecord
from bayesconf.results.subject import SubjectRecord


class Reportable(Record):
    """Adds ``report`` to a record, which itself knows nothing of figures or pages."""

    @waiting("Writing the report")
    def report(self, path: PathLike, *, pseudonyms: bool = False) -> Path:
        """Write one HTML page that opens offline, with subjects' ids replaced if asked."""
        from bayesconf.report import write_report  # A fit need not wait for matplotlib.

        return write_report(self, path, pseudonyms)


class SubjectFit(SubjectRecord, Reportable):
    __doc__ = SubjectRecord.__doc__


class GroupFit(GroupRecord[SubjectFit], Reportable):
    __doc__ = GroupRecord.__doc__
    _member = SubjectFit


class ConditionFits(ConditionsRecord[GroupFit], Reportable):
    __doc__ = ConditionsRecord.__doc__
    _member = GroupFit


class PopulationFit(PopulationRecord, Reportable):
    __doc__ = PopulationRecord.__doc__


class Recovery(RecoveryRecord, Reportable):
    __doc__ = RecoveryRecord.__doc__


type Saved = SubjectFit | GroupFit | ConditionFits | PopulationFit | Recovery

_KINDS: dict[str, type[Saved]] = {
    f"bayesconf.{one.kind}": one
    for one in (SubjectFit, GroupFit, ConditionFits, PopulationFit, Recovery)
}


def load(path: PathLike) -> Saved:
    """Return the result that ``save`` wrote to a file. It does all that the fresh one did."""
    tree, kind, _ = load_tree(path, "bayesconf")
    return _KINDS[kind]._from_tree(tree)
