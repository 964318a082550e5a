"""A population's fit, in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bayesconf._shared.doubts import Doubt
from bayesconf._shared.files.tables import listing
from bayesconf._shared.interface.display import Block, Rows
from bayesconf._shared.interface.wording import Wording, count, joined, sentences
from bayesconf.results.base import MISFIT
from bayesconf.results.population import PopulationFit
from bayesconf.wording.account import account, models, rows_left_out
from bayesconf.wording.doubts import PHRASES, UNRELIABLE
from bayesconf.wording.findings import findings
from bayesconf.wording.methods import compared_at, methods
from bayesconf.wording.misfits import persons_misfit

#: The largest misfit is sought among so many of the cells that fail their check.
MOST_EXAMINED = 30


class PopulationWording(Wording[PopulationFit]):
    """The words for what ``fit_population`` returns."""

    PHRASES = PHRASES

    def account(self) -> list[str]:
        study, settings = self.result, self.result.settings
        who = f"The {settings['observer']} observer in {study.cells['subject'].nunique()} people"
        if settings["conditions"]:
            who += f", {joined(settings['conditions'])} varying within them"
        if settings["traits"]:
            who += f", {joined(settings['traits'])} between them"
        if failed := len(study.failures):
            who += f" ({count(failed, 'more fit')} failed)"
        if not study.sessions:
            read = f"{who}: {study.checks['trials'].sum():,} trials."
            return [sentences(read, rows_left_out(study.left_out)), models(settings)]
        trials = study.sessions.isel(session=0).to_dataframe()
        signed = trials.pop("response")
        trials = trials.assign(choice=np.where(signed > 0, 2, 1), confidence=signed.abs())
        return account(who, [x for _, x in trials.groupby("cell")], study.left_out, settings)

    def conclusion(self) -> str:
        return sentences(*self.findings())

    def findings(self) -> list[str]:
        """Return the conclusion's sentences."""
        study = self.result
        found = [] if study.reliable else [UNRELIABLE]
        if any(x.doubt == "many_reversed" for x in self.doubts):
            return found + self.caveats()[:1]
        found += findings([study.estimates(x) for x in study.settings["effects"]], study.untaught)
        return list(filter(None, [*found, compared_at(study), *self.caveats(), self._misfit()]))

    def _misfit(self) -> str:
        """Name the largest misfit of the cell that fails its check by most."""
        study = self.result
        if not (study.misfit and study.sessions):
            return ""
        ranks = study.checks["predictive_p"].rank(method="first").to_numpy()
        failing = (study.checks["predictive_p"].to_numpy() < MISFIT) & (ranks <= MOST_EXAMINED)
        tables = study.cell_misfits(failing)
        place = max(tables, key=lambda x: tables[x]["z"].abs().max())
        who = f"Subject {listing([study.cells['subject'].iloc[place]])} fits worst."
        return sentences(who, persons_misfit(tables[place], True, study.settings))

    def methods(self) -> str:
        """Return the paragraph for a paper."""
        return methods(self.result)

    def blocks(self) -> Iterator[Block]:
        yield "\n".join(self.account())
        yield self.findings()
        yield self.notes()
        yield from self.details()

    def details(self) -> Iterator[Block]:
        study = self.result
        named = list(study.settings["effects"])
        yield f"Effects on {joined([study.links[x].scale(x) for x in named])}, with 90% intervals:"
        yield Rows(study.effects, dict.fromkeys(["mean", "lower", "upper"], ".3g"))
        yield "The median person, and the SD between people on the scale of the effects:"
        yield Rows(study.typical.loc[named], dict.fromkeys(study.typical, ".3g"))
        yield (
            f"R-hat is at most {study.diagnostics['r_hat'].max():.3f}, and there are at least "
            f"{study.diagnostics['ess_bulk'].min():,.0f} effective draws."
        )

    def whom(self, cases: Sequence[Doubt]) -> str:
        if cases[0].condition is None:
            return super().whom(cases)
        ids = listing(dict.fromkeys(x.who for x in cases), 20)
        cells = len(self.result.cells)
        return f" for {len(cases)} of {cells} fits (subject {ids})"

    def fields(self, cases: Sequence[Doubt]) -> dict[str, Any]:
        return super().fields(cases) | {
            "observer": self.result.settings["observer"],
            "cells": len(self.result.cells),
        }
