"""Many subjects at once: in parallel, kept in a folder, and safe from each other's failures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

from bayesconf._shared.files.storage import PathLike, to_json
from bayesconf._shared.graphs.compiling import source_digest
from bayesconf._shared.interface.interrupts import interruptible
from bayesconf._shared.interface.waiting import progress
from bayesconf._shared.interface.warning import warn
from bayesconf.data.subjects import Subject
from bayesconf.fitting.parallel import in_parallel
from bayesconf.fitting.settings import Settings


class Kept(Protocol):
    """A fit that a folder can keep."""

    def save(self, path: PathLike) -> None: ...


def fit_each[Fit: Kept, Options: Settings](
    subjects: Sequence[Subject],
    settings: Options,
    n_jobs: int,
    folder: PathLike | None,
    work: Callable[[Subject, Options], Fit],
    load: Callable[[Path], Any],
) -> Iterator[tuple[int, Fit | str]]:
    """Yield each subject's place with their fit, or with why it failed, as they finish.

    ``work`` makes a fit, and ``load`` opens one that was kept in the folder.
    """
    files = {}
    if folder is not None:
        home = Path(folder).expanduser()
        home.mkdir(parents=True, exist_ok=True)
        names = (_identity(one, settings, work.__name__) for one in subjects)
        files = {place: home / f"{name}.nc" for place, name in enumerate(names)}
    with progress("Fitting subjects", len(subjects)) as advance:
        left = dict(enumerate(subjects))
        for place, file in files.items():
            kept = None
            with suppress(OSError, ValueError):  # A damaged file is fitted again.
                kept = load(file)
            if kept is not None:
                del left[place]
                advance(1)
                yield place, kept
        # Only this process writes, so a cluster's workers need not see the folder.
        unsaved, jobs = [], {place: (one, settings, work) for place, one in left.items()}
        for place, fit in in_parallel(_attempt, jobs, n_jobs):
            if files and not isinstance(fit, str):
                try:
                    fit.save(files[place])
                except OSError as error:  # The fit is still in memory, and the next may be saved.
                    unsaved.append(error)
            advance(1)
            yield place, fit
    if unsaved:
        warn(f"{len(unsaved)} subjects are in the result but not in the folder. {unsaved[0]}")


def _attempt(subject: Subject, settings: Settings, work: Callable) -> Any:
    try:
        with interruptible():
            subject.check()
            return work(subject, settings)
    except Exception as error:  # Whatever it was, the other subjects must not be lost to it.
        return str(error) if type(error) is ValueError else repr(error)


def _identity(subject: Subject, settings: Settings, work: str) -> str:
    """Hash all that a fit depends on: the trials, the settings, the observers and this package."""
    described = [
        source_digest(Path(__file__).parents[1]),
        work,
        settings.identity(),
        [subject.levels, subject.scale, subject.ranked, subject.reference, subject.record],
        subject.trials.to_dict("list"),
        subject.others.astype(str).rename(columns=str).to_dict("list"),
        subject.left_out.to_dict("list"),
    ]
    return sha256(to_json(described).encode()).hexdigest()[:32]
