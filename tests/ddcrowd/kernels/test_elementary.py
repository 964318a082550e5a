import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddcrowd.kernels import elementary
from tests.compiled import from_python

exp, log = from_python(elementary.exp), from_python(elementary.log)


@settings(max_examples=300)
@given(st.floats(-200, 200))
def test_agree_with_the_c_library(x):
    assert exp(x) == pytest.approx(math.exp(x), rel=1e-13, abs=0)
    assert log(math.exp(x)) == pytest.approx(x, abs=1e-13)
