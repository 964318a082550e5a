"""The first stage as docs/crowd-specification.md states it, by plain enumeration.

It shares no code with the model. It reads a model's data, and one draw of its named variables.
"""

import itertools

import numpy as np
from scipy.special import expit, softmax

from ddcrowd.data.workflow.design import find_design
from ddcrowd.models.assumptions import ASSUMED

OTHERS = ("tired", "bloc", "suggester")


class Specified:
    """How a crowd votes under one draw."""

    def __init__(self, crowd, data, draw):
        self.crowd, self.data, self.draw, self.design = crowd, data, draw, find_design(crowd)
        self.count = count = len(crowd.classes)
        given = np.bincount(crowd.label, crowd.weight, count) + 0.5
        self.guess = np.minimum(given / given.max() / ASSUMED["rare"], 1)
        self.gain = np.log(1 + (np.e**2 - 1) / 2 * self.guess.sum() / self.guess) / 2

        scores, ambiguous = np.arange(-2, 3), draw["ambiguity"]
        ease = np.append(0, np.exp(draw["difficulty_sd"] * scores))
        mass = np.append(ambiguous, (1 - ambiguous) * softmax(-(scores**2) / 2))
        places = 0.45 * draw["grade_spread"] * np.arange(-1, 2) if "grade_spread" in draw else [0]
        states = itertools.product(range(count), places, range(6))
        self.z, self.place, node = map(np.array, zip(*states, strict=True))
        self.ease, self.mass = ease[node], mass[node] / len(places)

    def by_voter(self, name):
        return np.concatenate(
            [self.draw[x] for x in (name, *(f"{y}_{name}" for y in OTHERS)) if x in self.draw]
        )

    def likeness(self, shift=0.0):
        """Return L by state and answer."""
        if not self.crowd.ordered:
            looks = np.eye(self.count) + self.guess[:, None] * self.draw["crowd_confusion"]
            most = looks.diagonal()[:, None] - 0.1 * (1 - np.eye(self.count))
            return np.minimum(looks, most)[self.z]
        gap = np.arange(self.count) - (self.z + self.place)[:, None]
        gap, width = gap / max(self.count / 4, 1) - shift, self.draw["grade_width"]
        return -np.log(1 + (gap / width) ** 2) / np.log(1 + width**-2)

    def answers(self, voter, worker=None, queue=None, score=0.0, biased=True):
        """Return P(answer | state)."""
        draw, skill = self.draw, self.by_voter("skill")
        if "suggester_skill" in draw:
            skill[-1] *= draw["crowd_skill"]
        looks = self.likeness(self.by_voter("grade_shift")[voter] if self.crowd.ordered else 0)
        if voter < len(self.crowd.workers):
            own = draw["own_confusion_sd"] * self.guess[:, None] * draw["own_confusion"][voter]
            looks = looks + own[self.z]
        drift = skill[voter] * self.gain[self.z, None] * looks
        bias = np.log(self.guess) + draw["crowd_bias"] + self.by_voter("bias")[voter]
        if score:
            drift, bias = (
                drift * (1 + draw["slope"][worker] * score),
                bias + draw["tilt"][worker] * score,
            )
        if self.crowd.ticks and queue is not None:
            drift = drift * np.exp(draw["tick_ease"][queue])
            bias = bias + draw["tick_bias"][queue] * np.array([-0.5, 0.5])
        return softmax(self.ease[:, None] * drift + bias * biased, axis=1)

    def confusion(self, answers, mass):
        """Return P(answer | class)."""
        return np.array(
            [np.average(answers[self.z == z], 0, mass[self.z == z]) for z in range(self.count)]
        )

    def single(self, voter, worker, queue, score):
        errors = self.confusion(
            self.answers(voter, worker, queue, score, False), self.mass * (self.ease > 0)
        )
        shares = softmax(self.draw["class_level"] + self.draw.get("queue_mix", [0])[queue])
        table = (errors + errors.T) / 2 * np.minimum(1, shares / shares[:, None])
        np.fill_diagonal(table, 0)
        table += np.diag(1 - table.sum(axis=1))
        return np.where(self.ease[:, None] > 0, table[self.z], shares)

    def shifts(self, task, votes):
        """Return what a task adds to the classes' log weights."""
        draw, crowd = self.draw, self.crowd
        shift = np.zeros(self.count) + draw.get("queue_mix", [0])[crowd.queue[task]]
        if "team_mix" in draw:
            team = self.data["worker_team"][crowd.worker[votes]]
            shift += np.average(draw["team_mix"][team], 0, crowd.weight[votes])
        if "weights" in draw:
            latent = draw["amplitude"] * self.data["task_basis"][task] @ draw["weights"]
            shift += latent if self.count > 2 else latent * np.array([-0.5, 0.5])
        return shift

    def joint(self, task, scores):
        """Return P(state, votes, suggestions), trying every answer of every bloc's source."""
        crowd, draw, design = self.crowd, self.draw, self.design
        votes, queue = np.flatnonzero(crowd.task == task), crowd.queue[task]
        source = self.data.get("worker_source", np.full(len(crowd.workers), -1))
        blocs = np.unique(source[source >= 0])
        prior = softmax(draw["class_level"] + self.shifts(task, votes))[self.z] * self.mass
        for shown in set(crowd.suggestion[votes]) - {-1}:
            prior = prior * self.answers(len(self.by_voter("skill")) - 1, queue=queue)[:, shown]
        total = 0.0
        for said in itertools.product(range(self.count), repeat=blocs.size):
            term = prior * np.prod(
                [self.answers(g, queue=queue)[:, b] for g, b in zip(blocs, said, strict=True)], 0
            )
            for j in votes:
                w, answer, score = crowd.worker[j], crowd.label[j], round(scores[j] / 0.2) * 0.2
                voter = len(crowd.workers) + list(design.tired).index(w) if design.late[j] else w
                own = (self.single if design.single[j] else self.answers)(voter, w, queue, score)
                follow, repeated = 0.0, -1
                if crowd.suggestion[j] >= 0:
                    follow = expit(draw["accepting"][crowd.advised[:w].sum()])
                    repeated = crowd.suggestion[j]
                elif source[w] >= 0:
                    follow = expit(draw["copying"][np.sum(source[:w] >= 0)])
                    repeated = said[list(blocs).index(source[w])]
                chance = (1 - follow) * own[:, answer] + follow * (answer == repeated)
                term = term * chance ** design.weight[j]
            total += term
        return total

    def truth(self, task, joint):
        """Return P(true class | votes)."""
        crowd, draw, count = self.crowd, self.draw, self.count
        votes, right = np.flatnonzero(crowd.task == task), np.eye(count)[self.z]
        looks, astray = self.likeness(), np.zeros((count, count))
        if crowd.ordered:
            astray -= np.abs(np.subtract.outer(range(count), range(count))).clip(1)
        else:
            looks = -(1 - right) * np.maximum(
                (looks * right).sum(axis=1, keepdims=True) - looks, 0.2
            )
        bias = ASSUMED["sway"] * draw["class_level"] + draw["truth_bias"]
        seen = softmax(draw["clarity"] * (self.ease * self.gain[self.z])[:, None] * looks + bias, 1)
        slipped = softmax(astray + draw.get("truth_confusion", 0) + bias, axis=1)[self.z]
        link = seen + self.misleading() * slipped

        usual, pull = (
            crowd.weight.sum() / len(crowd.tasks),
            ASSUMED["sway"] * self.shifts(task, votes),
        )
        odds = np.zeros(count)
        for j in votes:
            w, answer = crowd.worker[j], crowd.label[j]
            if "insight" in draw:
                pull[answer] += (
                    usual**0.5 * draw["insight"][w] * crowd.weight[j] / crowd.weight[votes].sum()
                )
            odds[answer] += crowd.weight[j] * self.authority(w, answer, usual)
        link *= np.exp(pull)
        truth = joint / joint.sum() @ (link / link.sum(axis=1, keepdims=True))
        return (truth + odds) / (1 + odds.sum())

    def misleading(self):
        copied = 0.0
        if "copying" in self.draw:
            votes = np.bincount(self.crowd.worker)[self.data["worker_source"] >= 0]
            copied = votes @ expit(self.draw["copying"]) / self.crowd.worker.size
        few = np.mean(1 / (1 + self.design.overlap**2))
        terms = {"": 1, "_of_copying": copied, "_of_few_votes": few}
        terms["_of_ambiguity"] = self.draw["ambiguity"]
        return np.exp(self.draw["misleading"]) * sum(
            ASSUMED[f"misleading{k}"] * x for k, x in terms.items()
        )

    def authority(self, worker, answer, votes):
        if self.crowd.reviewer[worker]:
            return self.draw["reviewer_authority"][self.crowd.reviewer[:worker].sum()]
        shares = softmax(self.draw["class_level"])
        joint = shares * self.confusion(self.answers(worker), self.mass)[:, answer]
        lift = max(joint[answer] / joint.sum() - shares[answer], 0) / (1 - shares[answer])
        dissent = self.draw["dissent"][worker] if "dissent" in self.draw else 0
        return (self.draw["authority"] * lift + 3 * dissent) / votes
