"""The built-in observers, each as one record of plain values."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple


class OwnParameter(NamedTuple):
    """The default prior of one of an observer's parameters, whose support is its range."""

    #: A PyMC distribution's name, and its two numbers.
    family: str
    numbers: tuple[float, float]
    #: The power of time in its unit. With one, the numbers are a ``TimePrior``'s.
    power: float = 0

    @property
    def ends(self) -> tuple[float, float]:
        return {"Normal": (-inf, inf), "LogNormal": (0, inf), "Uniform": self.numbers}[self.family]


class Entry(NamedTuple):
    """One built-in observer."""

    #: Its name in a paper.
    title: str
    #: A key of `wording.names.REFERENCES`, or nothing if no one paper is its source.
    citation: str
    #: Near relatives share this, and are compared with the other families as one.
    family: str
    colour: str
    #: The name of a form in `kernels.forms`, or "BAYES", or "TIMED".
    form: str
    #: A form takes the constants, and then these in order. The timed kernels take them by name.
    parameters: Mapping[str, OwnParameter] = {}
    constants: tuple[float, ...] = ()
    #: Whether its confidence is the chosen signal less a multiple of the other.
    two_signals: bool = False
    #: The observer that it becomes in a design with one strength.
    twin: str | None = None
    #: The timed kernels' parameters that it holds at a number, or at the value of another.
    fixed: Mapping[str, float | str] = {}
    #: What a timed observer's confidence depends on, besides the evidence.
    weighs: tuple[str, ...] = ()

    @property
    def timed(self) -> bool:
        """Whether it explains the response times too."""
        return self.form == "TIMED"

    @property
    def takes_sd_ratio(self) -> bool:
        """Whether it can be given unequal variance, which would pass for its own noise."""
        return self.family == _BALANCE and self.form != "DETECTION"


TIME, VISIBILITY = "time itself", "visibility"
_BALANCE, _CHOSEN, _PAPER = "balance of evidence", "chosen evidence", "Aitchison et al., 2015"

# These observers mimic each other closely, so a prior that is needlessly wide costs the comparison.
# Published M-ratios centre near 0.8.
_META_SIGMA = {"meta_sigma": OwnParameter("LogNormal", (-0.5, 1))}
_M_RATIO = {"m_ratio": OwnParameter("LogNormal", (-0.2, 0.5))}
_WEIGHT = {"visibility": OwnParameter("Uniform", (0, 1))}
_LATER = {"post_decision": OwnParameter("LogNormal", (0.5, 1), power=1)}
_SEEING = {
    "visibility_noise": OwnParameter("LogNormal", (-0.3, 0.8)),
    "visibility_sd": OwnParameter("LogNormal", (0.5, 0.8), power=-0.5),
}

# The colours are Okabe and Ito's, and then Tol's muted ones. A timed observer never shares a figure
# with an untimed one, and has its counterpart's.
OBSERVERS = {
    "difference": Entry(
        "the Difference observer",
        _PAPER,
        _BALANCE,
        "#0072B2",
        "DETECTION",
        constants=(1,),
        two_signals=True,
    ),
    "max": Entry(
        "the Max observer", _PAPER, _CHOSEN, "#E69F00", "WEIGHTED", constants=(0,), two_signals=True
    ),
    "bayes": Entry(
        "the Bayesian observer", _PAPER, "Bayesian", "#009E73", "BAYES", twin="difference"
    ),
    "weighted": Entry(
        "an observer between the Max and Difference ones",
        _PAPER,
        _CHOSEN,
        "#CC79A7",
        "WEIGHTED",
        # Max and Difference are equally likely under this prior, and both lie well inside it.
        {"w": OwnParameter("Normal", (0.5, 0.75))},
        two_signals=True,
    ),
    "gn": Entry(
        "the Gaussian noise model",
        "Maniscalco & Lau, 2016",
        _BALANCE,
        "#56B4E9",
        "NOISY",
        _META_SIGMA,
    ),
    "wev": Entry(
        "the weighted evidence and visibility model",
        "Rausch et al., 2018",
        VISIBILITY,
        "#D55E00",
        "VISIBILITY",
        _META_SIGMA | _WEIGHT,
        twin="gn",
    ),
    "pda": Entry(
        "the post-decisional accumulation model",
        "Rausch et al., 2018",
        _BALANCE,
        "#999933",
        "ACCUMULATING",
        {"duration": OwnParameter("LogNormal", (-0.5, 1))},
    ),
    "ig": Entry(
        "the independent Gaussian model",
        "Rausch & Zehetleitner, 2017",
        _BALANCE,
        "#44AA99",
        "INDEPENDENT",
        _M_RATIO,
    ),
    "itg": Entry(
        "the model behind meta-d′",
        "Maniscalco & Lau, 2012",
        _BALANCE,
        "#332288",
        "TRUNCATED",
        _M_RATIO,
    ),
    "logn": Entry(
        "the lognormal noise model",
        "Shekhar & Rahnev, 2021",
        _BALANCE,
        "#882255",
        "LOGNORMAL",
        {"meta_sigma": OwnParameter("LogNormal", (-0.5, 0.75))},
    ),
    "uvsd": Entry(
        "the unequal-variance signal detection model",
        "",
        _BALANCE,
        "#777777",
        "DETECTION",
        {"sd_ratio": OwnParameter("LogNormal", (0, 0.4))},
    ),
    "2dsd": Entry(
        "the two-stage dynamic signal detection model",
        "Pleskac & Busemeyer, 2010",
        "2dsd",
        "#0072B2",
        "TIMED",
        _LATER,
    ),
    "dynmax": Entry(
        "a diffusion model whose confidence is the chosen accumulator's evidence",
        "",
        "dynmax",
        "#E69F00",
        "TIMED",
        _LATER,
        fixed={"visibility": 0.5, "visibility_noise": 1.0, "visibility_sd": "drift_sd"},
        weighs=(VISIBILITY,),
    ),
    "dynbayes": Entry(
        "a diffusion model with Bayesian confidence",
        "Kiani & Shadlen, 2009",
        "dynbayes",
        "#009E73",
        "TIMED",
        _LATER,
        fixed={"ideal": 1.0},
        weighs=(TIME,),
    ),
    "dynwev": Entry(
        "the dynamical weighted evidence and visibility model",
        "Hellmann et al., 2023",
        "dynwev",
        "#D55E00",
        "TIMED",
        _LATER | _WEIGHT | _SEEING,
        weighs=(VISIBILITY,),
    ),
    "dynavite": Entry(
        "the dynamical visibility, time and evidence model",
        "Hellmann et al., 2024",
        "dynavite",
        "#332288",
        "TIMED",
        _LATER | _WEIGHT | _SEEING | {"time_exponent": OwnParameter("LogNormal", (-0.4, 0.6))},
        weighs=(TIME, VISIBILITY),
    ),
}
#: The sets of observers that one word names.
SETS = {
    "paper": ("difference", "max", "bayes"),
    "all": tuple(name for name, one in OBSERVERS.items() if not one.timed),
    "timed": tuple(name for name, one in OBSERVERS.items() if one.timed),
}
