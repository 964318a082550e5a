"""fit_population against NUTS on the full joint model.

python -m tests.benchmarks.population_joint

The chains' Monte Carlo errors leave out that of each cell's importance sample, so both fits are
repeated with other seeds.
"""

import pandas as pd

from tests.bayesconf.joint import against_nuts
from tests.benchmarks.population_studies import simulated_study

if __name__ == "__main__":
    trials, _ = simulated_study(0, people=8, effect=-0.3, shifted=True)
    tables, divergences = zip(*(against_nuts(trials, 1_000, 4, x) for x in range(6)), strict=True)
    gaps = pd.concat(tables).eval("sd_gap = sd_ratio - 1")[["in_sds", "sd_gap"]]
    means, errors = gaps.groupby(level=0).mean(), gaps.groupby(level=0).sem()
    for name, table in (("One seed", gaps), ("Their mean", means), ("Its error", errors)):
        print(f"{name}, root mean square:", (table**2).mean().pow(0.5).round(3).to_dict())
    print("Divergences of the joint model:", divergences)
