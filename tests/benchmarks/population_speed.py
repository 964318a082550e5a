"""fit_population's time against fit_group's and against the number of people, and its memory.

uv run python tests/benchmarks/population_speed.py
"""

import resource
import time

from population_studies import simulated_study

import bayesconf as bc


def seconds(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, n_jobs=1, progressbar=False, **options)
    return time.process_time() - start, result


if __name__ == "__main__":
    few, some, many = (simulated_study(0, people=count, shifted=True)[0] for count in (5, 50, 500))
    seconds(bc.fit_population, few, "itg", "condition")  # These compile.
    seconds(bc.fit_group, few, "itg", by="condition")
    group, _ = seconds(bc.fit_group, some, "itg", by="condition")
    fifty, _ = seconds(bc.fit_population, some, "itg", "condition")
    print(
        f"50 people: {fifty:.0f} s, {fifty / group:.1f} times fit_group's {group:.0f} s", flush=True
    )
    all_, study = seconds(bc.fit_population, many, "itg", "condition")
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"500 people: {all_:.0f} s, {all_ / fifty:.1f} times that of 50, in {memory:.2f} GB")
    print("The truth is no effect, a median of 0.8, an SD of 0.25 and a correlation of 0.7.", study)
