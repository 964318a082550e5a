import pymc as pm
import pytest

import bayesconf as bc
from bayesconf.models.names import reserved_names


@pytest.mark.parametrize("name", ["blend", "log10_lapse", "largest", "exponent", "sigma_log__"])
def test_a_parameter_cannot_take_a_name_of_the_model(name):
    with pytest.raises(ValueError, match=f"already uses the name '{name}'"):
        bc.Observer("own", lambda a, b: a, priors={name: pm.Normal.dist()})


def test_every_name_in_a_posterior_is_reserved(fit):
    posterior = fit.idata["max"].posterior
    assert {*posterior.variables, *posterior.dims} <= reserved_names()
