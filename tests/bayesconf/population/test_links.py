import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesconf.data.links import Link

RANGES = [(-np.inf, np.inf), (0, np.inf), (-np.inf, 3), (0, 1), (-2, 5)]


@given(st.sampled_from(RANGES), st.floats(-12, 12))
def test_a_link_maps_the_line_into_its_range_and_back(ends, linked):
    link = Link(*ends)
    assert ends[0] < link.inverse(linked) < link.inverse(linked + 0.1) < ends[1]
    assert link.forward(link.inverse(linked)) == pytest.approx(linked, abs=1e-8)


def test_a_link_takes_a_prior_s_moments_on_its_own_scale():
    link = Link(0, np.inf).matching(np.exp([-1.0, 3.0]))
    assert (link.name, link.centre, link.width) == ("log", pytest.approx(1), pytest.approx(2))
