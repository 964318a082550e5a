"""Real data to try the package on."""

import warnings
from pathlib import Path

import pandas as pd
from scipy.io import loadmat

from bayesconf._shared.files.storage import PathLike
from bayesconf._shared.interface.waiting import progress
from bayesconf.reading.trials import read_trials

with warnings.catch_warnings():  # In Jupyter, tqdm asks for widgets when pooch imports it.
    warnings.filterwarnings("ignore", "IProgress not found")
    import pooch

BANG_URL = (
    "https://raw.githubusercontent.com/danbang/article-confidence-matching/"
    "1a4ce162affcdc3f9842aa90a88dfad5f88baaaf/Data/exp2-S.mat"
)
BANG_SHA256 = "2e615f57139dbad0ad0d961205f1beb66a28d84bd9abd31e89664eacfa1c3e14"
_BANG_FIELDS = {
    "subject": "sbjID",
    "target": "stimInterval",
    "strength": "stimContrast",
    "choice": "sbjChoice",
    "confidence": "sbjConfidence",
    "trial": "trial",
    "group": "group",
}


def bang2017(folder: PathLike | None = None) -> pd.DataFrame:
    """Return experiment 2 of Bang et al. (2017): 30 people, with 384 trials each.

    The task, the four contrasts and the six-level scale are those of Aitchison et al. (2015), and
    people worked with a partner (``group``). The file (42 kB; MIT licence, © 2018 Dan Bang) is
    downloaded once, and its checksum is verified at every call.

    Parameters
    ----------
    folder
        Where ``exp2-S.mat`` is kept. By default it is the environment variable ``BAYESCONF_DATA``,
        or else a ``bayesconf`` folder in the system's cache.

    References
    ----------
    Bang et al. (2017), "Confidence matching in group decision-making", Nature Human Behaviour.
    """
    name = BANG_URL.rsplit("/", 1)[1]
    store = pooch.create(
        pooch.os_cache("bayesconf") if folder is None else Path(folder).expanduser(),
        base_url="",
        registry={name: f"sha256:{BANG_SHA256}"},
        urls={name: BANG_URL},
        env="BAYESCONF_DATA" if folder is None else None,
    )
    try:
        with progress(f"Downloading {name}"):
            path = store.fetch(name)
    except (OSError, ValueError) as error:  # No connection, or a wrong checksum.
        raise OSError(
            f"{name} could not be downloaded whole. Fetch {BANG_URL} by other means, and save it "
            f"as {store.abspath / name}."
        ) from error
    fields = loadmat(path, simplify_cells=True)["data"]
    trials = pd.DataFrame({column: fields[field] for column, field in _BANG_FIELDS.items()})
    return read_trials(trials.astype({"trial": int, "group": int}), levels=6)
