"""What the choice of the priors' settings is worth on a crowd that had no part in it.

Usage: python tests/benchmarks/crowd_left_out.py

Each setting is moved down and up, one at a time. Each public crowd is then scored under the variant
that has the least log loss on all the others.
"""

from unittest.mock import patch

import pandas as pd
from crowd_sets import BINARY, MORE, fit, public, score, show

from ddcrowd.models.assumptions import ASSUMED

BOTH = ["dispute_of_spread", "truth_lean"]
TWO = ["balance", "crowd_lean", "most_ambiguous", "clarity_of_two", "dispute_of_ambiguity", *BOTH]
MANY = ["skill_floor", "clarity_of_many", *BOTH]

for names, settings in ((BINARY, TWO), (MORE, MANY)):
    variants = [{}, *({key: ASSUMED[key] * by} for key in settings for by in (1 / 1.4, 1.4))]
    sets, scores = {name: public(name) for name in names}, {}
    for place, variant in enumerate(variants):
        with patch.dict(ASSUMED, variant):
            for name, (labels, truth) in sets.items():
                scores[place, name] = score(fit(labels).probabilities, truth)
    table = pd.DataFrame(scores).T
    show("Each variant", {str(x): table.loc[place].mean() for place, x in enumerate(variants)})
    loss = table["log loss"].unstack()
    chosen = {name: loss.drop(columns=name).mean(axis=1).idxmin() for name in names}
    show("Left out", {f"{x} {variants[place]}": table.loc[place, x] for x, place in chosen.items()})
