import pytest

from bayesconf._shared.interface.waiting import waiting
from bayesconf._shared.stack import roomy


@pytest.mark.parametrize("decorate", [roomy, waiting("Fitting")])
def test_a_loop_of_calls_asks_the_system_for_no_memory_at_any_depth(decorate):
    resource, turns = pytest.importorskip("resource"), 2_000

    def descend(depth):
        if depth > 0:
            for _ in range(turns):
                descend(0)
            descend(depth - 1)

    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    decorate(descend)(400)  # Without room, every turn at the end of a block is a page fault.
    assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < turns / 2
