"""Each built-in observer's name, source, family and colour. `models.mechanisms` defines them."""

from typing import NamedTuple


class Entry(NamedTuple):
    """One built-in observer."""

    #: Its name in a paper.
    title: str
    #: A key of `wording.names.REFERENCES`, or nothing if no one paper is its source.
    citation: str
    #: Near relatives share this, and are compared with the other families as one.
    family: str
    colour: str
    #: Whether it explains the response times too, and then what else its confidence depends on.
    timed: bool = False
    weighs: tuple[str, ...] = ()


TIME, VISIBILITY = "time itself", "visibility"
_BALANCE, _CHOSEN, _PAPER = "balance of evidence", "chosen evidence", "Aitchison et al., 2015"

# The colours are Okabe and Ito's, and then Tol's muted ones. A timed observer never shares a figure
# with an untimed one, and has its counterpart's.
OBSERVERS = {
    "difference": Entry("the Difference observer", _PAPER, _BALANCE, "#0072B2"),
    "max": Entry("the Max observer", _PAPER, _CHOSEN, "#E69F00"),
    "bayes": Entry("the Bayesian observer", _PAPER, "Bayesian", "#009E73"),
    "weighted": Entry(
        "an observer between the Max and Difference ones", _PAPER, _CHOSEN, "#CC79A7"
    ),
    "gn": Entry("the Gaussian noise model", "Maniscalco & Lau, 2016", _BALANCE, "#56B4E9"),
    "wev": Entry(
        "the weighted evidence and visibility model", "Rausch et al., 2018", VISIBILITY, "#D55E00"
    ),
    "pda": Entry(
        "the post-decisional accumulation model", "Rausch et al., 2018", _BALANCE, "#999933"
    ),
    "ig": Entry(
        "the independent Gaussian model", "Rausch & Zehetleitner, 2017", _BALANCE, "#44AA99"
    ),
    "itg": Entry("the model behind meta-d′", "Maniscalco & Lau, 2012", _BALANCE, "#332288"),
    "logn": Entry("the lognormal noise model", "Shekhar & Rahnev, 2021", _BALANCE, "#882255"),
    "uvsd": Entry("the unequal-variance signal detection model", "", _BALANCE, "#777777"),
    "2dsd": Entry(
        "the two-stage dynamic signal detection model",
        "Pleskac & Busemeyer, 2010",
        "2dsd",
        "#0072B2",
        timed=True,
    ),
    "dynmax": Entry(
        "a diffusion model whose confidence is the chosen accumulator's evidence",
        "",
        "dynmax",
        "#E69F00",
        timed=True,
        weighs=(VISIBILITY,),
    ),
    "dynbayes": Entry(
        "a diffusion model with Bayesian confidence",
        "Kiani & Shadlen, 2009",
        "dynbayes",
        "#009E73",
        timed=True,
        weighs=(TIME,),
    ),
    "dynwev": Entry(
        "the dynamical weighted evidence and visibility model",
        "Hellmann et al., 2023",
        "dynwev",
        "#D55E00",
        timed=True,
        weighs=(VISIBILITY,),
    ),
    "dynavite": Entry(
        "the dynamical visibility, time and evidence model",
        "Hellmann et al., 2024",
        "dynavite",
        "#332288",
        timed=True,
        weighs=(TIME, VISIBILITY),
    ),
}
#: The sets of observers that one word names.
SETS = {
    "paper": ("difference", "max", "bayes"),
    "all": tuple(name for name, one in OBSERVERS.items() if not one.timed),
    "timed": tuple(name for name, one in OBSERVERS.items() if one.timed),
}
