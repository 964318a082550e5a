import numpy as np
import pandas as pd
import pytest

import bayesconf as bc
from bayesconf.reading.study import read_study

TRIALS = bc.simulate("max", subjects=2, trials=80, levels=3).drop(columns="observer")
SECONDS = pd.Series(np.random.default_rng(0).uniform(0.4, 2, 160).round(3))
FIRST, ODD = TRIALS["subject"] == 1, TRIALS.index % 2 == 1


def seconds(table, **options):
    return read_study(table, **options).with_times().trials["rt"].to_numpy()


@pytest.mark.parametrize(
    "columns",
    [
        {"rt": SECONDS},
        {"rt": 1000 * SECONDS},
        {"RT": 1000 * SECONDS},
        {"RT_dec": SECONDS, "RT_conf": 2 * SECONDS, "RT_decConf": 3 * SECONDS},
        {"RT_decConf": SECONDS},
        {"RT_dec": SECONDS.where(ODD), "RT_decConf": SECONDS.mask(ODD)},
        {"RT_dec": SECONDS.where(FIRST, 1000 * SECONDS)},
    ],
    ids=lambda x: " ".join(x),
)
def test_times_are_found_and_the_tables_columns_stay(columns, tmp_path):
    table = TRIALS.assign(**columns)
    table.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    read = bc.read_trials(table)
    pd.testing.assert_frame_equal(read[list(columns)], table[list(columns)])
    for source in (table, read, tmp_path / "a.csv"):
        assert seconds(source) == pytest.approx(SECONDS)


def test_a_trial_without_a_time_stays(tmp_path):
    written = SECONDS.astype(str).mask(SECONDS.index < 5, pd.Series(["", "NA", "0", "-1", "9999"]))
    TRIALS.assign(RT_dec=written).to_csv(tmp_path / "a.csv", index=False)
    found = seconds(tmp_path / "a.csv", missing={"RT_dec": [9999]})
    assert np.isnan(found[:5]).all() and found[5:] == pytest.approx(SECONDS[5:])


@pytest.mark.parametrize(
    "times, message",
    [
        (50 * SECONDS, "unit unclear"),
        (SECONDS.where(ODD, 1000 * SECONDS), "both seconds and milliseconds"),
        (SECONDS.astype(str) + " s", "not a finite number"),
    ],
)
def test_doubtful_times_stop_only_those_who_need_them(times, message):
    table = TRIALS.assign(RT_dec=times)
    assert "rt" not in bc.read_trials(table)
    with pytest.raises(ValueError, match=message):
        seconds(table)
    with pytest.raises(ValueError, match=message):
        bc.read_trials(table, {"rt": "RT_dec"})


def test_a_named_column_or_unit_replaces_rt_and_keeps_it():
    table = TRIALS.assign(rt=50 * SECONDS, Latency=SECONDS)
    for read, wanted in (
        (bc.read_trials(table, {"rt": "Latency"}), SECONDS),
        (bc.read_trials(table, time_unit="ms"), SECONDS / 20),
    ):
        assert read["rt"].to_numpy() == pytest.approx(wanted) and read["rt_original"].equals(
            table["rt"]
        )
    with pytest.raises(ValueError, match="need response times"):
        seconds(table, columns={"rt": None})


@pytest.mark.parametrize(
    "factor, unit, wanted", [(40, "s", 40), (150, "s", 150), (1000, "ms", 1), (50, "ms", 0.05)]
)
def test_a_stated_unit_holds_for_every_later_reading(factor, unit, wanted, tmp_path):
    read = bc.read_trials(TRIALS.assign(rt=factor * SECONDS), time_unit=unit)
    read.to_csv(tmp_path / "a.csv", index=False)
    for found in (seconds(read), seconds(tmp_path / "a.csv"), seconds(read, time_unit=unit)):
        assert found == pytest.approx(wanted * SECONDS)


def test_someone_whose_times_suit_neither_unit_has_the_others():
    times = (1000 * SECONDS).where(FIRST, 40 * SECONDS)
    assert seconds(TRIALS.assign(RT_dec=times)) == pytest.approx(times / 1000)


def test_columns_that_a_merge_renamed_are_pointed_out():
    with pytest.raises(ValueError, match="'rt_x', 'rt_y'"):
        seconds(TRIALS.assign(rt_x=SECONDS, rt_y=SECONDS))
