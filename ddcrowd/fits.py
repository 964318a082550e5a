"""The results as users get them: a record that can also report itself, and `load`."""

from pathlib import Path

from bayesconf._shared.storage import PathLike, load_tree
from bayesconf._shared.waiting import waiting
from ddcrowd.reading.tasks import Gold
from ddcrowd.results.questions import QuestionRecords
from ddcrowd.results.record import CrowdRecord
from ddcrowd.results.saving import from_tree
from ddcrowd.results.tables import CrowdTables


class CrowdFit(CrowdRecord):
    __doc__ = CrowdTables.__doc__

    @waiting("Writing the report")
    def report(
        self, path: PathLike, *, pseudonyms: bool = False, truth: Gold | None = None
    ) -> Path:
        """Write one HTML page that opens offline, and return its path.

        Parameters
        ----------
        pseudonyms : bool
            Replace workers' ids.
        truth : Series, optional
            True labels that the fit did not see, by task. The page then opens with the measured
            accuracy, and has a reliability diagram.
        """
        from ddcrowd.report import write_report  # A fit need not wait for matplotlib.

        return write_report(self, path, pseudonyms, truth)


class QuestionFits(QuestionRecords[CrowdFit]):
    """What ``fit_crowd(by=...)`` returns: a mapping from each question to its `CrowdFit`."""

    @waiting("Writing the report")
    def report(self, path: PathLike, *, pseudonyms: bool = False) -> Path:
        """Write one HTML page with every question's report, and return its path."""
        from ddcrowd.report import write_questions

        return write_questions(self, path, pseudonyms)


def load(path: PathLike) -> CrowdFit | QuestionFits:
    """Open what `CrowdFit.save` wrote, or the fits of several questions."""
    tree, kind, record = load_tree(path, "ddcrowd")
    version = int(tree.attrs["format_version"])
    if kind == "ddcrowd.CrowdFit":
        return CrowdFit(**from_tree(tree, record, version))
    fits = (
        CrowdFit(**from_tree(tree.children[f"question_{place}"], own, version))
        for place, own in enumerate(record["fits"])
    )
    questions = (tuple(x) if isinstance(x, list) else x for x in record["questions"])
    return QuestionFits(dict(zip(questions, fits, strict=True)))
