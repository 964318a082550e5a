import pytest

import ddcrowd as dd


def test_the_second_experiment_draws_each_class_from_its_own_range():
    workers = dd.paper_experiment(2, random_seed=0).workers.groupby("true_class")
    assert (workers["drift"].min() >= [0.1, 0.2]).all()
    assert (workers["diffusion"].max() <= [0.7, 0.9]).all()
    with pytest.raises(ValueError, match="1 and 2"):
        dd.paper_experiment(3)


def test_table_beats_the_papers_best():
    table = dd.paper_table(1, methods=["wiener"])["wiener"]
    assert table.index.unique("experiment").tolist() == [1, 2]
    assert table.filter(like="MSE").max() < 0.01
    assert table.filter(like="accuracy").min() > 0.96
