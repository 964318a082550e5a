"""Time what a newcomer waits for, in seconds of processor time, each in a new process.

    python -m tests.benchmarks.confidence_startup [PYTHON]

PYTHON is another installation's interpreter, such as an earlier release's, to time its demo too.
Imports are several times slower where Python has no bytecode for the libraries.
"""

import os
import resource
import subprocess
import sys
import tempfile

DEMO = "from bayesconf.command import main; main(['demo'])"
HELP = "from bayesconf.command import main; main(['--help'])"
FIT = "import bayesconf as bc; trials = bc.simulate(); str(bc.fit_subject(trials, {}))"
#: Each kind of fit is timed twice, and what the first call adds is the difference.
KINDS = """
import time, pymc as pm, bayesconf as bc

def own():
    rate = lambda chosen, other, weight: chosen - weight * max(other, 0.0)
    return bc.Observer("own", rate, priors={"weight": pm.HalfNormal.dist(1.0)})

trials, made = bc.simulate(), {}
kinds = {
    "The paper's three": lambda: bc.fit_subject(trials, "paper"),
    "All eleven": lambda: bc.fit_subject(trials),
    "A power transducer": lambda: bc.fit_subject(trials, transducer="power"),
    "Metacognitive noise": lambda: bc.fit_subject(trials, "paper", metacognitive_noise=True),
    "A prior": lambda: bc.fit_subject(trials, priors={"lapse": pm.Beta.dist(1, 30)}),
    "A user's observer": lambda: bc.fit_subject(trials, made.get(0) or made.setdefault(0, own())),
}
for name, fit in kinds.items():
    times = [time.process_time()]
    for _ in range(2):
        fit()
        times.append(time.process_time())
    first, again = times[1] - times[0], times[2] - times[1]
    print(f"  {name}: takes {again:.1f} s, and {first - again:.1f} s more the first time")
"""


def run(code, cache, python=sys.executable, show=False):
    environment = {"NUMBA_CACHE_DIR": cache, "PYTENSOR_FLAGS": f"base_compiledir={cache}"}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [python, "-c", code],
        env=os.environ | environment,
        cwd=cache,
        check=True,
        capture_output=not show,
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    for python in [*sys.argv[1:], sys.executable]:
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (run(DEMO, cache, python) for _ in range(2))
            print(f"The demo of {python}: {cold:.1f} s with nothing compiled, then {warm:.1f} s")
    with tempfile.TemporaryDirectory() as cache:
        print(f"--help: {run(HELP, cache):.2f} s. import pymc: {run('import pymc', cache):.1f} s")
        cold, warm = (run(FIT.format("'all'"), cache) for _ in range(2))
        print(f"A default fit: {cold:.1f} s with nothing compiled, then {warm:.1f} s")
        print(f"The paper's three, compiled before: {run(FIT.format(repr('paper')), cache):.1f} s")
        print("New kinds of fit, in turn:")
        run(KINDS, cache, show=True)
