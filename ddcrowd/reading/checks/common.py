"""What several guesses share."""

import pandas as pd

#: Up to this many distinct labels are believed to be classes without further evidence.
FEW_CLASSES = 20

WORKER_NAME = r"(coder|rater|annotator|worker|judge|observer|reviewer|labell?er)(\d+|[a-z])"
REMARK_NAME = (
    r"(worker|user|general|additional|optional|other)?"
    r"(comments?|feedback|notes?|remarks?|why|reason(ing)?|explanation|rationale|justification)"
    r"(box|text)?"
)


def pair_kappa(task: pd.Series, answer: pd.Series) -> float:
    """Return how far pairs of answers to one task agree beyond chance, from 0 to 1."""
    chance = (answer.value_counts(normalize=True) ** 2).sum()
    agreement = pair_agreement(pd.DataFrame({"task": task.array, "label": answer.array}))
    return float((agreement - chance) / (1 - chance)) if chance < 1 else 0.0


def pair_agreement(votes: pd.DataFrame) -> float:
    """Return the share of pairs of votes on one task that agree, or 1 if there are no pairs."""
    same, all_ = (votes.groupby(keys, sort=False).size() for keys in (["task", "label"], "task"))
    pairs = (all_ * (all_ - 1)).sum()
    return (same * (same - 1)).sum() / pairs if pairs else 1.0


#: Values are all different if this share of them are. Workers hardly agree on the second share.
ALL_DIFFERENT, HARDLY_AGREE = 0.75, 0.1


#: Workers give an answer on this share of rows, and agree on it by this kappa. On a remark, less.
ANSWERED, AGREED = 2 / 3, 0.2
