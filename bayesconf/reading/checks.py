"""Every guess that is made about a table of trials, with its reason.

A ``refuse_`` function raises an error that says how to settle the doubt. The others decide how the
table is read. ``tests/benchmarks/reader_checks.py`` counts each one's false alarms, on real
studies cut into single people and short sessions.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, chdtrc, ndtr

from bayesconf._shared.files.tables import ID_NAME, Table, header_key, listing
from bayesconf.reading.tokens import token, tokens, unanswered

#: The level of the tests of accuracy. It is small because one study can hold 500 people.
FALSE_ALARMS = 1e-4
#: A code for no answer, or a slip, is on less than this share of the trials.
RARE = 0.15
#: The usual codes for a missing number, with either sign.
NINES = (99, 999, 9999)
#: Ratings with more distinct values than 0 to 100 in fives are a slider.
MOST_UNDECLARED = 21
#: Scales of whole numbers end by the first of these, and most of them by the second.
LONGEST_SCALE, USUAL_SCALE = 11, 7
#: A column that rises or differs on this many of a person's rows does so by design.
MANY_ROWS = 50
REVERSED_SCALE = (
    "Accuracy falls as confidence rises. If low ratings mean sure, list the scale from least to "
    "most confident in levels=, as in [6, 5, 4, 3, 2, 1]."
)
SCALE_REMEDY = (
    "List codes for no answer in missing=, or the scale's values, lowest first, in levels=. For "
    "the fit of a table that was read, levels= is their number."
)

# What some kinds of column are called, as ``header_key`` reduces it.
_STRETCH = r"block|sess|cond|task|phase|part|day|date|time|type|level|diff|stim"
_COUNT = r"n|counts?|(n|num|number)(of)?(trials|obs|responses)"
_MAYBE_COUNT = r"freq(uency)?|trials|num(ber)?|weights?|size|total"
_STRENGTH = (
    r"coh|contrast|diff(?!erent)|strength|intensit|^soa|snr|noise|signal|eviden|delta|level|morph"
    r"|magnitude|tilt|offset|velocity|^ease|easiness"
)
_NO_STIMULUS = (
    r"^rt|rt$|time|latenc|acc|corr|err|resp|conf|rating|score|points|reward|feedback"
    r"|aware|^pas$|vivid|^certain|^(how|un)?sure|key$|button"
    r"|trial|block|sess|task|^run|^day|index|this[a-z]*n$"
)
_OUTCOME = (
    r"^(is)?(acc|accuracy|correct|error|slider)$|^(rt|resp|conf|rating)|(rt|accuracy|correct"
    r"|response|choice|confidence|rating)\d*$|^(reaction|decision)time"
)
_PRACTICE = r"(is)?(practi[cs]e|prac|training|train|warmup|tutorial)(trials?|block|phase|loop)?\d*"


# Files, columns and rows

#: Files of more rows than this are not the same by chance.
SHORTEST_COPY = 20


def refuse_copied_files(tables: Sequence[Table]) -> None:
    """A folder often holds "p1.csv" and "p1 (1).csv", which would count one person twice.

    False alarms: 0 of 1,208 tables.
    """
    contents: dict[bytes, str] = {}
    for table in tables if len(tables) > 1 else ():
        if table.path and len(table.frame) > SHORTEST_COPY:
            first = contents.setdefault(sha256(table.path.read_bytes()).digest(), table.name)
            if first != table.name:
                raise ValueError(f"{table.name} is a copy of {first}. Leave one of them out.")


#: What tells one trial from another, as ``header_key`` reduces its name.
_TRIAL = r"trials?(n|no|nr|num|number|idx|index|count|id)?|.*this[a-z]*n|onset|rt.*|.*(time|rt)"


def refuse_copied_trials(others: Table, trials: pd.DataFrame) -> None:
    """A merge can repeat every trial, with its number and time, and so multiply the evidence.

    False alarms: 0 of 1,208 tables.
    """
    own = [x for x in others.plain_columns() if re.fullmatch(_TRIAL, header_key(x))]
    own = [x for x in own if others.frame[x].nunique() > SHORTEST_COPY]
    if not own:
        return
    keys = [trials[x] for x in trials] + [others.frame[x] for x in own]
    counts = trials.groupby(keys, dropna=False, sort=False, observed=True).size()
    by_person = counts.groupby(level=0, sort=False, observed=True)
    copies = by_person.agg(np.gcd.reduce)[by_person.size() > SHORTEST_COPY]
    if (copies > 1).any():
        raise ValueError(
            f"Every trial of subject {listing(copies.index[copies > 1])} is there {copies.max()} "
            f"times, with the same {listing(own, 3)}, as after a merge. Keep one row for each."
        )


def suits_role(table: Table, role: str, column: Any) -> bool:
    """Of two columns with a role's names, one may hold a file name where the other has codes.

    False alarms: 10 of 368 tables.
    """
    if not table.plain_columns(table.frame.columns.drop(column)):
        return False
    values = tokens(table, column)
    values = values[~unanswered(values, ())]
    numbers = pd.to_numeric(values, errors="coerce")
    if values.empty or role == "subject":
        return not values.empty
    if role in ("strength", "confidence"):
        return bool(numbers.notna().mean() > 1 - RARE)
    shares = values.value_counts(normalize=True)
    two_codes = len(shares) > 1 and shares.iloc[:2].sum() > 1 - 2 * RARE
    return bool(two_codes or (role == "target" and numbers.min() < 0 < numbers.max()))


def is_signed_strength(table: Table, column: Any) -> bool:
    """A "stimulus" with both signs and several sizes holds the target and the strength at once.

    False alarms: 0 of 494 tables.
    """
    values = table.numbers(column, strict=False)
    return bool(values.abs().nunique() > 2 and (values < 0).any())


#: A person has at least this many trials, in a table that was joined from their files.
SHORTEST_SESSION = 30


def refuse_unnamed_people(table: Table, used: Collection[Any]) -> None:
    """People who are pooled as one look like another observer.

    Their column is known by its name, or by holding several words, each on one long run of rows.

    False alarms: 0 of 21 tables.
    """
    for column, values in table.frame.drop(columns=list(used)).items():
        text, name = values.astype(str), header_key(column)
        count = text.nunique()
        named = re.search(rf"{ID_NAME}|^name$|^runid$", name) and 1 < count <= len(text) / 2
        one_run_each = 2 < count == text.ne(text.shift()).sum()
        sessions = one_run_each and text.value_counts().min() >= SHORTEST_SESSION
        words = sessions and pd.to_numeric(text, errors="coerce").isna().all()
        if named or (words and not re.search(_STRETCH, name)):
            raise ValueError(
                f"{table.name} has no column 'subject', but {column!r} looks like one. Name it "
                f"with columns={{'subject': {column!r}}}, or give columns={{'subject': None}} for "
                "one person."
            )


#: Trials repeat each other once they fill the first share of the design's combinations. A table
#: that fills the second, with this many rows and no repeat, is a tally.
SOME_OF_DESIGN, MOST_OF_DESIGN, FEWEST_TALLIES = 1 / 8, 1 / 2, 16
#: A column with no more values than this may be a condition by which the tallies are kept.
MOST_TALLIED = 12
#: Trials' own numbers go up by one on more than this share of the rows.
RUNNING = 0.6


def find_counts(table: Table, roles: Mapping[str, Any]) -> Any:
    """Papers publish tallies, whose rows would otherwise be read as one trial each.

    Returns the column that counts the trials, or None. Where it is unclear, this asks.

    False alarms: 0 of 1,208 tables.
    """
    rows = pd.DataFrame({role: table.text(x) for role, x in roles.items() if role != "correct"})
    person = rows.get("subject", pd.Series(1, rows.index))
    others = table.plain_columns(roles.values())
    design = rows.groupby(person).nunique().prod(axis=1).sum()
    telling = len(rows) >= SOME_OF_DESIGN * design
    full = len(rows) >= max(FEWEST_TALLIES, MOST_OF_DESIGN * design)
    dense = full and not rows.duplicated().any()
    for column in others:
        name = header_key(column)
        named, maybe = re.fullmatch(_COUNT, name), re.fullmatch(_MAYBE_COUNT, name)
        if not (named or (maybe and telling) or (dense and not re.search(_NO_STIMULUS, name))):
            continue
        numbers = _numbers(table, column).dropna()
        if not _could_count(numbers, person) or not (named or (numbers % 1 == 0).all()):
            continue
        conditions = [x for x in others if x != column and table.text(x).nunique() <= MOST_TALLIED]
        apart = not rows.join(table.frame[conditions].add_prefix(" ")).duplicated().any()
        if numbers.groupby(person).nunique().max() == 1 and not (named and apart and telling):
            continue
        if apart and ((named and telling) or (maybe and dense)):
            return column
        if named or apart:
            raise ValueError(
                f"Column {column!r} of {table.name} may count the trials that each row stands "
                f"for. If so, give columns={{'count': {column!r}}}. If each row is one trial, "
                "remove the column."
            )
    return None


def _could_count(numbers: pd.Series, person: pd.Series) -> bool:
    """Tell whether numbers could be counts that matter, and are not the trials' own numbers."""
    by_person = numbers.groupby(person)
    running = (by_person.diff().dropna() == 1).mean() > RUNNING
    shuffled = len(numbers) > MANY_ROWS and (by_person.nunique() == by_person.size()).all()
    return bool(numbers.min() >= 0 and (numbers != 1).any() and not running and not shuffled)


def _numbers(table: Table, column: Any) -> pd.Series:
    """Return a column without a role as numbers. It is no fault if they cannot be read."""
    try:
        return table.numbers(column, strict=False)
    except ValueError:
        return pd.Series(float("nan"), table.frame.index)


#: A flag is yes, no or empty.
FLAG_VALUES = 3


def refuse_practice(others: Table, trials: pd.DataFrame) -> None:
    """Practice trials are easier and often have feedback, so they bias every parameter.

    False alarms: 0 of 1,208 tables.
    """
    person = pd.factorize(trials["subject"])[0]
    for column, cells in others.frame.items():
        name = header_key(column)
        looped = re.fullmatch(rf"{_PRACTICE}(this[a-z]*|ran)", name)  # PsychoPy's loop counters.
        flagged = re.fullmatch(_PRACTICE, name)
        if not (looped or flagged or pd.api.types.is_string_dtype(cells.dropna().astype(object))):
            continue
        text = others.text(column)
        names = text.unique()
        if looped:
            marks = [x for x in names if x]
        elif flagged and len(names) <= FLAG_VALUES:
            marks = [x for x in names if token(x) in (1, "yes", "y", "x")]
        else:
            marks = []
        marks = marks or [x for x in names[:MANY_ROWS] if re.fullmatch(_PRACTICE, header_key(x))]
        practice = text.isin(marks)
        if marks and practice.groupby(person).nunique().max() > 1:
            rest = [None if x == "" else x for x in cells[~practice].drop_duplicates().tolist()]
            rest = [None if pd.isna(x) else x for x in rest]
            raise ValueError(
                f"Column {column!r} marks {practice.sum():,} of {len(practice):,} trials as "
                f"practice. Leave them out with where={{{column!r}: {rest!r}}} in read_trials. To "
                "fit them with the rest, remove the column."
            )


def refuse_trial_numbers(column: Any, role: str, values: pd.Series, subject: pd.Series) -> None:
    """Whole numbers that rise on every trial are a counter, whatever the header says.

    False alarms: 0 of 1,208 tables.
    """
    steps = values.groupby(pd.factorize(subject)[0]).diff().dropna()
    if len(steps) > MANY_ROWS and (steps > 0).all() and (values % 1 == 0).all():
        raise ValueError(
            f"Column {column!r} rises on every trial, like a trial number or an id. Name the "
            f"{role} with columns={{{role!r}: ...}}."
        )


#: A column follows from others if they leave this share of the errors of guessing it. Values come
#: in long runs if they change this much as often as they would by chance.
DETERMINED = 0.2
#: Strengths are compared with other columns in this many bins.
STRENGTH_BINS = 20


def is_outcome(column: Any, values: np.ndarray, trials: pd.DataFrame) -> bool:
    """A column that records or restates the trial is no condition, and must not be fitted apart.

    False alarms: 0 of 780 tables.
    """
    strength = np.ceil(STRENGTH_BINS * trials["strength"].rank(pct=True))
    sources = trials[["target", "choice", "confidence"]], trials[["target"]].assign(bin=strength)
    unaided = len(values) - np.bincount(values).max()
    restated = any(_guessing_errors(values, keys) <= DETERMINED * unaided for keys in sources)
    return bool(re.search(_OUTCOME, header_key(column)) or (restated and _interleaved(values)))


def refuse_response_as_condition(name: Any, values: pd.Series, trials: pd.DataFrame) -> None:
    """Trials that are split by their own response no longer show the observer that gave it.

    False alarms: not counted, since it needs a column that is named as a condition.
    """
    code, person = pd.factorize(values)[0], pd.factorize(trials["subject"])[0]
    keys = trials[["target", "choice", "confidence"]].assign(person=person)
    enough = len(keys) >= TRIALS_A_RESPONSE * (_groups(keys).max() + 1)
    keys = keys if enough else keys.drop(columns="person")
    unaided = _guessing_errors(code, trials[["target"]].assign(person=person))
    if unaided >= FEWEST_ERRORS and _guessing_errors(code, keys) <= RESTATED * unaided:
        raise ValueError(
            f"Column {name!r} restates the choice, the rating or being right, which the observer "
            "explains, so it cannot be an effect or a condition. Name what the experiment set."
        )


#: Seconds and milliseconds, in a second.
UNITS = {"s": 1.0, "ms": 1000.0}
#: A study's median response time lies in one of these ranges, by its unit.
USUAL_TIMES = {"s": (0.03, 20), "ms": (100, 20_000)}
#: Most times lie between these seconds. One person's are in two units if this share do in each.
MIDDLE_TIMES, IN_EACH_UNIT = (0.3, 5), 0.05


def find_time_units(column: Any, times: pd.Series, subject: pd.Series) -> pd.Series:
    """Experiments record seconds or milliseconds, and files that were joined may differ.

    Returns each trial's unit. Someone whose times are unusual in both has the others', unless their
    median is possible only in the other unit.

    False alarms: 0 of 806 tables.
    """
    (low, high), known = MIDDLE_TIMES, times.dropna()
    middle = pd.DataFrame({x: known.between(low * y, high * y) for x, y in UNITS.items()})
    shares = middle.groupby(subject).mean()
    if (mixed := shares.min(axis=1) >= IN_EACH_UNIT).any():
        raise ValueError(
            f"Column {column!r} seems to hold both seconds and milliseconds for subject "
            f"{listing(shares.index[mixed])}. Convert them to one unit; or if they are in one, "
            "name it with read_trials(..., time_unit=)."
        )
    plain = shares.idxmax(axis=1)[shares.max(axis=1) > 0.5]
    usual = [x for x, (least, most) in USUAL_TIMES.items() if least <= known.median() <= most]
    if not (others := [*plain.mode(), *usual]):
        raise ValueError(
            f"Column {column!r} has a median of {known.median():g}, which leaves its unit "
            "unclear. Give read_trials(..., time_unit='s') or 'ms', or a fit "
            "reading={'time_unit': ...}."
        )
    medians = known.groupby(subject, observed=True).median().drop(plain.index)
    possible = pd.DataFrame({x: medians.between(*ends) for x, ends in USUAL_TIMES.items()})
    if (odd := possible.any(axis=1) & ~possible[others[0]]).any():
        raise ValueError(
            f"Column {column!r} seems to be in {others[0]!r} for most people, and not for subject "
            f"{listing(odd.index[odd])}. Convert them to one unit; or if they are in one, name it "
            "with read_trials(..., time_unit=)."
        )
    return subject.astype(object).map(plain).astype(object).fillna(others[0])


def are_signed_times(times: pd.Series, trials: pd.DataFrame) -> bool:
    """HDDM writes as negative the times of one choice, or of errors.

    False alarms: 0 of 806 tables.
    """
    below, timed = (times < 0).to_numpy(), (times.abs() > 0).to_numpy()
    if times[below].nunique() <= MOST_CODES:
        return False
    sides = (trials["choice"] == 1, trials["choice"] == trials["target"])
    pairs = ((below[timed], x.to_numpy()[timed] == y) for x in sides for y in (True, False))
    return any(np.sum(x & y) > SIGN_FOLLOWS * np.sum(x | y) for x, y in pairs)


#: Levels were cut at quantiles if this share of the sessions have a mean within so many standard
#: errors of the scale's middle, and would by no more than this chance.
CENTRED, NEAR_THE_MIDDLE, CENTRED_BY_CHANCE = 0.75, 0.4, 1e-3


def refuse_quantile_levels(levels: pd.Series, session: pd.Series) -> None:
    """Levels that were cut at each session's own quantiles have the same mean in all of them.

    Ties move it a little. False alarms: 0 of 723 tables.
    """
    own = levels.groupby(session.to_numpy())
    apart = (own.mean() - (levels.max() + 1) / 2).abs() + 0.5 / own.size()
    errors, count = np.sort(apart / own.sem()), int(np.ceil(CENTRED * own.ngroups))
    chance = bdtrc(count - 1, own.ngroups, 2 * ndtr(errors[count - 1]) - 1)
    if errors[count - 1] < NEAR_THE_MIDDLE and chance < CENTRED_BY_CHANCE:
        raise ValueError(
            "Most sessions' mean confidence is the middle of the scale, as if a slider had been "
            "cut at their own quantiles, so their means cannot differ. Give the slider's own "
            "values, or keep the column confidence_original that read_trials adds."
        )


def keeps_its_order(trials: pd.DataFrame) -> bool:
    """Rows that were sorted by the response would make a person seem to change over time.

    False alarms: 1 of 840 tables.
    """
    return all(_interleaved(trials[role].to_numpy()) for role in ("choice", "confidence"))


def _interleaved(values: np.ndarray) -> bool:
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return bool(np.mean(values[1:] != values[:-1]) >= DETERMINED * (1 - shares @ shares))


def _guessing_errors(values: np.ndarray, keys: pd.DataFrame) -> int:
    """Return how often a value is not the commonest one among the rows with the same keys."""
    group, (value, distinct) = _groups(keys), pd.factorize(values)
    pairs, counts = np.unique(group * len(distinct) + value, return_counts=True)
    firsts = np.flatnonzero(np.diff(pairs // len(distinct), prepend=-1))
    return len(values) - int(np.maximum.reduceat(counts, firsts).sum())


def _groups(keys: pd.DataFrame) -> np.ndarray:
    """Number the distinct rows of some columns of whole numbers."""
    columns = keys.to_numpy(np.int64).T
    return pd.factorize(np.ravel_multi_index(tuple(columns), columns.max(axis=1) + 1))[0]


# Codes for no answer

#: A factor of a design has at most this many values, each at least this much as common as average.
FEW_VALUES, COMMON = 8, 0.5


def find_stray_codes(values: pd.Series, codes: Sequence[Any]) -> pd.Series:
    """A code for a missing rating, such as 9 or −1, may be a real strength, age or set size too.

    Returns where a column holds one that cannot be among its values.

    False alarms: 0 of 840 tables.
    """
    coded, numbers = values.isin(codes), pd.to_numeric(values, errors="coerce")
    rest, shares = numbers[~coded], numbers.value_counts(normalize=True)
    outside = (numbers.abs() > 2 * rest.abs().max()) | ((numbers < 0) & ~(rest < 0).any())
    designed = (len(shares) <= FEW_VALUES) & (numbers.map(shares) * len(shares) > COMMON)
    return coded & ((outside & (~designed | numbers.abs().isin(NINES))) | numbers.isna())


#: A code is this many times the largest real strength.
FAR_BEYOND = 10


def refuse_coded_strengths(table: Table, column: Any, strength: pd.Series) -> None:
    """One strength of 999 would set the unit of σ, and make all the others tiny.

    False alarms: 0 of 840 tables.
    """
    nines = strength.abs().isin(NINES)
    largest = strength[~nines].abs().max()
    if largest > 0 and (suspect := nines & (strength.abs() > FAR_BEYOND * largest)).any():
        raise ValueError(
            f"{table.locate(column, suspect)}, far beyond the other strengths. If it stands for a "
            "missing one, list it in missing=. If it is real, rescale the column."
        )


def find_midpoint(answers: pd.Series, pair: Sequence[Any]) -> list[float]:
    """A marker that is now and then left half way between the two answers is no answer.

    False alarms: 0 of 1,208 tables.
    """
    if not all(isinstance(code, float) and (answers == code).any() for code in pair):
        return []
    return [sum(pair) / 2] if 0 < (answers == sum(pair) / 2).mean() <= RARE else []


def refuse_shared_code(
    table: Table, roles: Mapping[str, Any], choice: pd.Series, ratings: pd.Series, bare: list[Any]
) -> None:
    """Where 0 means no choice, it may still be a real rating, whose trials would be lost.

    False alarms: 0 of 1,174 tables.
    """
    unchosen = set(tokens(table, roles["choice"])[choice.isna()])
    numbers = pd.to_numeric(ratings[choice.notna()], errors="coerce")
    scale = numbers[~numbers.isin(bare)]
    for code in unchosen.intersection(bare, numbers.dropna()):
        beside = min(scale.min(), 1) - 1 <= code <= scale.max() + 1
        if beside and (code >= 0 or scale.min() < 0):
            raise ValueError(
                f"{code:g} means no answer in column {roles['choice']!r}, but may be a real rating "
                f"in {roles['confidence']!r}. Give each column its own codes, as in "
                f"missing={{'choice': [{code:g}]}}."
            )


# The confidence scale


def is_finer_scale(declared: Sequence[Any], ratings: pd.Series) -> bool:
    """``levels=6`` cuts a slider into six; but a few ratings off a scale of six are mistakes.

    False alarms: 0 of 840 tables.
    """
    mostly = len(declared) <= MOST_UNDECLARED and ratings.dropna().isin(declared).mean() > 1 - RARE
    return not mostly and ratings.nunique() > max(2 * len(declared), LONGEST_SCALE)


#: A sign that goes with the choice this closely, on this many trials, is the choice.
SIGN_FOLLOWS, FEWEST_SIGNED = 0.95, 12


def refuse_signed_ratings(column: Any, ratings: pd.Series, choice: pd.Series) -> None:
    """Confidence that is signed by the choice would make every sure choice 1 the least sure.

    False alarms: 0 of 1,208 tables.
    """
    sign = np.sign(pd.to_numeric(ratings, errors="coerce")[choice.notna()]).replace(0, np.nan)
    sides = (sign * (2 * choice - 3)).dropna()
    if sign.nunique() == 2 and len(sides) >= FEWEST_SIGNED and abs(sides.mean()) > SIGN_FOLLOWS:
        raise ValueError(
            f"The sign of column {column!r} follows the choice. If it is signed confidence, pass "
            "signed_confidence=True."
        )


#: The choices' ratings are apart if one's are the higher in this share of pairs of trials, with
#: this many trials of each choice, and two ratings for each side.
APART, FEWEST_A_CHOICE, FEWEST_TWO_SIDED = 0.99, 20, 4


def refuse_two_sided_scale(column: Any, ratings: pd.Series, choice: pd.Series) -> None:
    """A scale from "sure left" to "sure right" holds the choice too, and is least sure midway.

    False alarms: 0 of 1,208 tables.
    """
    numbers = pd.to_numeric(ratings, errors="coerce")[choice.notna()].dropna()
    second, ranks = choice[numbers.index] == 2, numbers.rank() / len(numbers)
    enough = min(second.sum(), (~second).sum()) >= FEWEST_A_CHOICE
    apart = enough and abs(ranks[second].mean() - ranks[~second].mean()) > APART - 0.5
    if apart and numbers.nunique() >= FEWEST_TWO_SIDED:
        raise ValueError(
            f"The two choices have hardly a rating in common in column {column!r}. If its "
            "scale runs from sure of one answer to sure of the other, subtract its middle so "
            "that choice 1 is negative, and pass signed_confidence=True."
        )


#: A study has at most this many codes. A gap of this many steps, or spans, parts them from a scale.
MOST_CODES, WIDE_GAP = 4, 3
#: Fractions among whole ratings are slips if they are this rare. So is a 0 that is this rare, and
#: this many times rarer than a 1.
RARE_FRACTIONS, RARE_ZERO, RARER_THAN_ONE = 0.01, 0.02, 10


def refuse_coded_ratings(
    table: Table, column: Any, ratings: pd.Series, trials: pd.DataFrame
) -> None:
    """Labs write −1, 0, 9 or 99 for no rating, which would become the least or most sure level.

    False alarms: 40 of 1,208 tables.
    """
    shares = ratings.value_counts(normalize=True).sort_index()
    suspects = _negative_codes(shares)
    if suspects.empty:
        suspects = _rare_values(shares)
    if suspects.empty:
        suspects = _beyond_a_gap(shares)
    if len(suspects) and not _are_surest(suspects.index, ratings, trials):
        raise _doubt(table, column, ratings, suspects.index)


def _negative_codes(shares: pd.Series) -> pd.Series:
    """Return the negative ratings, unless they are half of a scale of bets or of a slider."""
    values, negative = shares.index.to_numpy(), shares[shares.index < 0]
    mirrored = np.isclose(-values[0], values[-1]) and len(negative) >= (values > 0).sum() - 1
    sliding = len(values) > MOST_UNDECLARED and len(negative) > MOST_CODES
    stray = values.tolist() == [-1, 0, 1] and shares.iloc[0] < RARE
    return negative if stray or not (mirrored or sliding or values[-1] < 0) else negative[:0]


def _rare_values(shares: pd.Series) -> pd.Series:
    """Return nines beside one other rating, fractions among whole ratings, or a rare 0."""
    values = shares.index.to_numpy()
    if len(values) > MOST_UNDECLARED:
        return shares.iloc[:0]
    if len(values) < 3:
        return shares[np.isin(np.abs(values), NINES)]
    if 0 < (fractions := shares[values % 1 != 0]).sum() < RARE_FRACTIONS:
        return fractions
    zero, one = shares.iloc[:2]
    rare = values[:2].tolist() == [0, 1] and zero < min(RARE_ZERO, one / RARER_THAN_ONE)
    return shares.iloc[: int(rare)]


def _beyond_a_gap(shares: pd.Series) -> pd.Series:
    """Return the few ratings that a gap parts from the rest."""
    values = shares.index.to_numpy()
    if len(values) < 3:
        return shares.iloc[:0]
    gaps = np.diff(values)
    run = int(np.argmax(gaps != 1)) + 1  # How many values follow each other from the lowest.
    short = values[0] in (0, 1) and 3 <= run <= LONGEST_SCALE
    if short and gaps[run - 1] >= WIDE_GAP and shares.iloc[run:].sum() < RARE:
        return shares.iloc[run:]
    low, high = np.split(values, [gaps.argmax() + 1])
    few, many = (high, low) if len(high) <= len(low) else (low, high)
    gap, span = gaps.max(), np.ptp(many)
    if len(values) > MOST_UNDECLARED:  # A person may leave much of a slider unused, and give 99.
        nines = np.isin(np.abs(few), NINES).all() and NINES[0] not in few
        apart = gap > WIDE_GAP * span or (nines and gap > span / (WIDE_GAP + 1))
    elif values[0] >= 0 and values[-1] <= LONGEST_SCALE:
        apart = few[0] > USUAL_SCALE >= many[-1] and gap > gaps.min()
    else:
        apart = gap >= max(span, WIDE_GAP * gaps.min())
    return shares[np.isin(values, few) & (apart and len(few) <= MOST_CODES)]


def _are_surest(suspects: pd.Index, ratings: pd.Series, trials: pd.DataFrame) -> bool:
    """Tell whether these are the top of a short scale whose middle one person left unused."""
    top, correct = ratings.isin(suspects), trials["target"] == trials["choice"]
    below = ratings[~top].max()
    return bool(
        trials["subject"].nunique() == 1
        and below < suspects.min() <= suspects.max() <= LONGEST_SCALE
        and correct[top].mean() >= correct[ratings == below].mean()
        and (top.sum() > 1 or suspects.max() <= USUAL_SCALE)
    )


#: The level of the test for a 0, or for a top rating that lies this many steps beyond the next.
DOUBTED, SET_APART = 0.01, 1.5


def refuse_ratings_out_of_line(
    table: Table, column: Any, ratings: pd.Series, trials: pd.DataFrame
) -> None:
    """A code at an end of the scale is as accurate as any trial, and a real end is more extreme.

    False alarms: 0 of 1,208 tables.
    """
    correct = (trials["target"] == trials["choice"])[trials["strength"] > 0]
    by_rating = correct.groupby(ratings).agg(["mean", "size"])
    values, (mean, size) = by_rating.index.to_numpy(), by_rating.to_numpy(float).T
    if not 3 <= len(values) <= MOST_UNDECLARED:
        return
    ends = [(0, 1, 1, DOUBTED)] * (values[:2].tolist() == [0, 1])
    if values[-1] - values[-2] > SET_APART * np.diff(values)[:-1].max():
        ends.append((-1, -2, -1, DOUBTED))
    elif size[-1] < RARE * size.sum():
        ends.append((-1, -2, -1, FALSE_ALARMS))
    for end, beside, inward, limit in ends:
        both = np.average(mean[[end, beside]], weights=size[[end, beside]])
        error = np.sqrt(both * (1 - both) * (1 / size[end] + 1 / size[beside]))
        step = inward * (mean[end] - mean[beside])
        typical = abs(mean[end] - correct.mean()) < step
        # Trials without an answer are often scored as errors.
        scored = end == 0 and mean[end] == 0 and mean[beside] > 0.5
        if (typical or scored) and ndtr(-abs(step) / error) < limit:
            raise _doubt(table, column, ratings, values[[end]])


def _doubt(table: Table, column: Any, ratings: pd.Series, suspects: Any) -> ValueError:
    return ValueError(
        f"{table.locate(column, ratings.isin(suspects))}. The other ratings are "
        f"{listing(np.setdiff1d(ratings, suspects))}, so {listing(suspects)} may stand for "
        f"missing confidence. {SCALE_REMEDY}"
    )


#: Two people's sliders differ in range if one's high ratings are this many times the other's.
OTHER_RANGE = 8


def refuse_two_ranges(column: Any, ratings: pd.Series, subject: pd.Series) -> None:
    """One site's slider may run to 1 and another's to 100, which would pass for an effect.

    False alarms: 0 of 1,208 tables.
    """
    own = ratings.groupby(subject, observed=True)
    highest = own.quantile(1 - RARE)
    highest = highest[(own.nunique() > MOST_CODES) & (highest > 0)].sort_values()
    if (jump := highest / highest.shift() >= OTHER_RANGE).any():
        low = highest.iloc[: jump.argmax()]
        raise ValueError(
            f"Column {column!r} is mostly under {low.max():.3g} for subject {listing(low.index)}, "
            f"and {highest.max():.3g} for others. Put everyone's ratings on one range. If they "
            "are on one, give the number of levels to cut it into, as in levels=6."
        )


def refuse_reversed_scale(trials: pd.DataFrame) -> None:
    """In some labs 1 means sure, and every observer would then be fitted upside down.

    False alarms: 0 of 1,208 tables.
    """
    if chance_of_fall(trials, "confidence") < FALSE_ALARMS:
        raise ValueError(
            f"{REVERSED_SCALE} A table that was read is in that order already, so its fit needs no "
            "such list. Subtract a slider from its highest value. If the scale is right as it is, "
            "list it in rising order."
        )


# The stimulus


def refuse_below_chance(trials: pd.DataFrame, target: str, choice: str) -> None:
    """Target and choice are often coded in opposite senses, which no observer can fit.

    False alarms: 0 of 1,208 tables.
    """
    informative = trials[trials["strength"] > 0]
    correct = informative["target"] == informative["choice"]
    if len(correct) and bdtr(int(correct.sum()), len(correct), 0.5) < FALSE_ALARMS:
        raise ValueError(
            f"The choice matches the target on only {correct.mean():.0%} of trials, so "
            f"{target!r} and {choice!r} seem coded in opposite senses. Say which codes belong "
            "together, as in codes={'target': (1, 2), 'choice': (2, 1)}. With a signed strength "
            "give only the choice's, starting with the answer to a negative one."
        )


def refuse_correctness_as_choice(column: Any, ones: np.ndarray, trials: pd.DataFrame) -> None:
    """HDDM's "response" is 1 for a right answer. That is common, sure, and unrelated to the target.

    False alarms: 1 of 274 tables.
    """
    right = trials.assign(target=1, choice=2 - ones)
    unrelated = (
        FALSE_ALARMS
        < chance_of_fall(right.assign(side=trials["target"]), "side")
        < 1 - FALSE_ALARMS
    )
    common = bdtrc(ones.sum() - 1, ones.size, 0.5) < FALSE_ALARMS
    if unrelated and common and chance_of_fall(right, "confidence") > 1 - DOUBTED:
        raise ValueError(
            f"Column {column!r} is 1 on {ones.mean():.0%} of trials, whatever the target, and "
            "people are surer then. If it says that the answer was right, give "
            f"columns={{'correct': {column!r}}}. If it is the choice, code it as 1 and 2."
        )


def refuse_falling_accuracy(trials: pd.DataFrame, column: str) -> None:
    """A column of difficulty runs the other way from a strength.

    False alarms: 0 of 1,208 tables.
    """
    if chance_of_fall(trials, "strength") < FALSE_ALARMS:
        raise ValueError(
            f"Accuracy falls as the strength rises in column {column!r}. If higher values are "
            "harder, say so with ranked='higher-is-harder'. If the direction was declared, reverse "
            "it."
        )


#: The level of the test at zero strength. It is made once for a study, and not for each person.
ZERO_ALARMS = 1e-3


def refuse_informative_zero(column: Any, nominal: pd.Series, trials: pd.DataFrame) -> None:
    """Difficulties are often numbered from 0, which the model takes for no signal.

    False alarms: 0 of 116 tables.
    """
    zero = trials.assign(side=nominal)[(trials["strength"] == 0) & nominal.notna()]
    # With every target set to 1, being right is choosing 1, which must not depend on the side.
    if len(zero) and chance_of_fall(zero.assign(strength=1), "side") < ZERO_ALARMS:
        raise ValueError(
            f"A strength of 0 means no signal, but where {column!r} is 0 the choice is right on "
            f"{(zero['side'] == zero['choice']).mean():.0%} of trials. If 0 is a strength like the "
            "others, give ranked='higher-is-easier' or ranked='higher-is-harder', or shift the "
            "column. If nothing was shown, empty the target on those trials."
        )


#: Ranks fill this share of at most this many equal steps from zero, to this part of a step.
FILLED, MOST_RANKS, EVEN_TO = 2 / 3, 30, 0.01


def are_ranks(strength: pd.Series) -> bool:
    """Strengths such as 1 to 12 may only number the stimuli, so no power law is put on them.

    False alarms: 0 of 840 tables.
    """
    if len(values := np.unique(strength[strength > 0])) < 2:
        return False
    steps = values / np.diff(values, prepend=0).min()
    whole = np.allclose(steps, steps.round(), rtol=0, atol=EVEN_TO)
    return bool(whole and steps[-1].round() < min(len(steps) / FILLED, MOST_RANKS) + 1)


def refuse_rating_as_strength(trials: pd.DataFrame, column: str) -> None:
    """The key that gave the rating goes with accuracy too, and would explain the rating away.

    False alarms: 0 of 1,208 tables.
    """
    if _restates_rating(trials, "strength"):
        raise ValueError(
            f"Column {column!r} restates the rating, so it is an outcome of the trial. Name what "
            "the experiment set as the strength, or give columns={'strength': None}."
        )


#: A design's values are equally common, unless a test at this level says otherwise.
UNEVEN = 0.01


def refuse_unnamed_strength(others: Table, trials: pd.DataFrame) -> None:
    """Strengths that are pooled as one inflate meta-d′, and hide the Bayesian observer.

    Their column is known by its name, or by its effect on accuracy.

    False alarms: 3 of 494 tables.
    """
    for column in others.plain_columns():
        name, numbers = header_key(column), _numbers(others, column)
        words = others.text(column).str.casefold()
        if words.nunique() < 2 or re.search(_NO_STIMULUS, name):
            continue
        plausible = re.search(_STRENGTH, name) or words.isin(["easy", "hard", "difficult"]).any()
        sized = trials.assign(size=numbers.abs()).dropna(subset="size")
        # People who favour one answer are more accurate on that target, under whatever name.
        is_target = not _guessing_errors(words.to_numpy(), trials[["target"]])
        if is_target or _restates_rating(sized, "size"):
            continue
        if not plausible and numbers.nunique() > 1:
            plausible = abs(chance_of_fall(sized, "size") - 0.5) > 0.5 - FALSE_ALARMS
            counts = sized["size"].value_counts()
            spread = counts.var(ddof=0) * len(counts) / counts.mean()
            # What a person reports goes with accuracy too, but only a design is balanced.
            if plausible and not chdtrc(len(counts) - 1, spread) > UNEVEN:
                raise ValueError(
                    f"{others.name} gives no varying strength, but accuracy varies with "
                    f"{column!r}. If that is an outcome of the trial, such as a second rating, "
                    "give columns={'strength': None}. Only if the experiment set it before each "
                    "trial is it the 'strength' in columns=."
                )
        if plausible:
            raise ValueError(
                f"{others.name} gives no varying strength, but {column!r} may be one. Name it with "
                f"columns={{'strength': {column!r}}}, or give columns={{'strength': None}} if all "
                "trials are of one strength."
            )


#: A column restates the rating if the response leaves this share of the errors of guessing it, or
#: of the variance of its rank. It takes this many trials for each response, and this many errors.
RESTATED, TRIALS_A_RESPONSE, FEWEST_ERRORS = 0.05, 5, 10


def _restates_rating(trials: pd.DataFrame, column: str) -> bool:
    """Tell whether a column follows from each person's response, as no stimulus does.

    Someone who is never wrong may well rate by the stimulus alone, so they show nothing.
    """
    wrong = (trials["target"] != trials["choice"]) & (trials["strength"] > 0)
    if wrong.sum() < max(FEWEST_ERRORS, RESTATED * len(trials)) or trials[column].nunique() < 2:
        return False
    keys = trials[["choice", "confidence"]].assign(person=pd.factorize(trials["subject"])[0])
    if len(keys) < TRIALS_A_RESPONSE * (_groups(keys).max() + 1):
        return False
    x, rating = (_centred_ranks(trials, name) for name in (column, "confidence"))
    in_step = (x @ rating) ** 2 > (1 - RESTATED) * (x @ x) * (rating @ rating) > 0
    errors = [_guessing_errors(trials[column].to_numpy(), x) for x in (keys, keys[["person"]])]
    return bool(in_step or errors[0] < RESTATED * errors[1])


def _centred_ranks(trials: pd.DataFrame, column: str) -> np.ndarray:
    person = pd.factorize(trials["subject"])[0]
    return _centred(trials[column].groupby(person).rank(pct=True).to_numpy(), person)


def _centred(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    return values - (np.bincount(person, values) / np.bincount(person))[person]


def chance_of_fall(trials: pd.DataFrame, column: str) -> float:
    """Return the one-sided p-value of accuracy falling with a column's rank, within people."""
    trials = trials[trials["strength"] > 0]
    person = pd.factorize(trials["subject"])[0]
    rank, size = _centred_ranks(trials, column), np.bincount(person)
    correct = _centred((trials["target"] == trials["choice"]).to_numpy(float), person)
    variance = (np.bincount(person, rank**2) * np.bincount(person, correct**2) / size).sum()
    return float(ndtr(rank @ correct / np.sqrt(variance))) if variance > 1e-12 else 0.5


# Tables of evidence


def holds_ids(table: Table, column: Any) -> bool:
    """Subjects' ids are no model; but a model may be called "subjective", and has other values.

    False alarms: 0 of 29 tables.
    """
    if not re.search(rf"{ID_NAME}|^$|^unnamed0$|^index$", header_key(column)):
        return False
    values = table.numbers(table.find(column), strict=False)
    return not ((values < 0) | (values % 1 > 0)).any()


def refuse_counts_as_evidence(numbers: pd.DataFrame) -> None:
    """A column of ids or of numbers of trials would win any comparison.

    False alarms: 0 of 29 tables.
    """
    whole = (numbers % 1 == 0).all()
    distinct = (numbers.nunique() == len(numbers)) & (len(numbers) > 2 and not whole.all())
    counts = (numbers > 0).all() & (numbers < 0).all().any()
    for model in numbers.columns[whole & (numbers >= 0).all() & (distinct | counts)]:
        raise ValueError(
            f"Column {model!r} looks like ids or counts, not evidence. Call it 'subject', or "
            "drop it."
        )


def refuse_totals(subjects: pd.Index) -> None:
    """A spreadsheet's last row often sums the others.

    False alarms: 0 of 29 tables.
    """
    if totals := [x for x in subjects if header_key(x) in ("total", "sum", "mean", "average")]:
        raise ValueError(f"The row {listing(totals)} would count as a subject. Remove it.")


UNLIKE_DATA = (
    "A timed observer's evidence is for the response times too, so the two kinds cannot be "
    "compared. Fit and compare each kind apart."
)
TIMED_NAMES = ("2dsd", "dynmax", "dynbayes", "dynwev", "dynavite")
UNTIMED_NAMES = "difference|max|bayes|weighted|gn|wev|pda|ig|itg|logn|uvsd"


def refuse_timed_with_untimed(models: pd.Index) -> None:
    """The evidences of two fits may have been joined, though they are of different data.

    False alarms: 0 of 29 tables.
    """
    if models.isin(TIMED_NAMES).any() and models.astype(str).str.fullmatch(UNTIMED_NAMES).any():
        raise ValueError(f"The table mixes timed and untimed observers. {UNLIKE_DATA}")


def refuse_information_criteria(frame: pd.DataFrame) -> None:
    """With AIC or BIC lower is better, so the worst model would win.

    False alarms: 0 of 29 tables.
    """
    criterion = r"[AB]IC|(?i:(?<![a-z])[wd]?[abd]icc?(?![a-z]))"
    named = [name for name in frame.columns if re.search(criterion, str(name))]
    # Differences from each subject's best criterion: a zero in every row, and nothing below it.
    relative = (frame.min(axis=1) == 0).all() and frame.any().all() and (frame % 1).any(axis=None)
    if named or relative or (frame > 0).all(axis=None):
        sign = f"The columns are called {listing(named)}" if named else "No value is negative"
        raise ValueError(
            f"{sign}, so these look like AIC or BIC, where lower is better. Pass measure='aic' or "
            "measure='bic' to convert them (log evidence ≈ −BIC/2), or measure='log_evidence' if "
            "that is what they are."
        )
