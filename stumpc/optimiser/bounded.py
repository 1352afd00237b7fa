"""Bounded loss: a learnt prefilter, with exits as bold as a trial can certify."""

import math
from dataclasses import dataclass, replace

import numpy as np

from stumpc.compiler.costs import pays
from stumpc.compiler.lowering.target import TARGETS
from stumpc.model import Graph, Label, Model, Prefilter, Rule, Sum, Window, rules
from stumpc.model.samples import prepare
from stumpc.optimiser import exits, frugal, imitation, lookalikes
from stumpc.optimiser.certificate import Trial, notes
from stumpc.optimiser.evidence import Evidence
from stumpc.optimiser.inputs import room
from stumpc.optimiser.traffic import Array, Traffic, thin
from stumpc.optimiser.usage import with_usage
from stumpc.progress import Report

_SCAN_HITS = 0.01  # at most this share of a scan's windows is accepted, whatever the samples hold
_OVERHEAD = 0.15  # of the mean path, that accepted inputs may spend on the prefilter
_PIXEL_LEFT_OVER = 300  # in tests: it makes a whole run of pixels compute every feature
_WORTHWHILE = 0.95  # a prefilter must bring the mean path down to this


def prefiltered(
    model: Model, evidence: Evidence, traffic: Traffic, rng: np.random.Generator, report: Report,
    of_pixels: bool = False,
) -> Model:  # fmt: skip
    """The model behind a prefilter, or as it is, with no certificate, if no safe one pays.

    With `of_pixels`, its columns are the features of a segmenter.
    """
    accepted, _, path = traffic.outcome(model.rule)
    if (
        accepted.all()
        or (of_pixels and not accepted.any())
        or not len(evidence.positives)
        or not path.any()
    ):
        return model
    if _is_scanned(model) and not evidence.extra and accepted.any():
        odds = (traffic.weight @ accepted) / (traffic.weight @ ~accepted)
        scale = np.where(accepted, min(_SCAN_HITS / odds, 1), 1)
        traffic = replace(traffic, weight=traffic.weight * scale)
    job = _Job(model, evidence, traffic, accepted, path, rng, report, evidence.noise)
    if of_pixels:  # so many samples and so few stumps leave little to overfit
        rule = replace(job, path=np.full(len(path), _PIXEL_LEFT_OVER), noise=0.0).for_pixels()
    else:
        rule = job.prefilter(*job.learn())
    if rule is model.rule:
        return model
    measured = with_usage(rule, traffic)
    if not any(pays(measured, model.input, target) for target in TARGETS.values()):
        return model
    return replace(model, rule=rule, notes=model.notes | _notes(evidence))


@dataclass
class _Job:
    """`accepted` and `path` are the model's own, on the traffic."""

    model: Model
    evidence: Evidence
    traffic: Traffic
    accepted: Array
    path: Array
    rng: np.random.Generator
    report: Report
    noise: float

    def learn(self) -> tuple[list[Graph[float]], Array]:
        """The stumps, and their votes for the positives."""
        evidence, space = self.evidence, room(self.model.input)
        rejected = self.traffic.where(~self.accepted)
        kept, weight = thin(rejected.weight, space // 2, np.ones(len(rejected)))
        negatives = evidence.data[rejected.chosen[kept]]
        positives = evidence.positives[thin(np.ones(len(evidence.positives)), space // 4)[0]]
        if _is_scanned(self.model):
            count = min(space // 3 - len(positives), 50 * len(positives))
            copies = lookalikes.from_patches(self.model, positives, negatives, count, self.rng)
            positives = np.concatenate([positives, copies])
        data, weight = (
            np.concatenate([negatives, positives]),
            np.r_[weight, np.ones(len(positives))],
        )
        positive = np.arange(len(data)) >= len(negatives)
        bound = min(trial.bound for trial in (evidence.loss, evidence.extra) if trial)
        terms, votes = imitation.learn(
            self.model, data, positive, weight, self._longest(), bound, self.rng, self.report
        )
        return terms, votes[:, positive]

    def for_pixels(self) -> Rule:
        features = list(dict.fromkeys(test.feature for test in rules.tests(self.model.rule)))
        loss, extra = (t.bound if t else 0.0 for t in (self.evidence.loss, self.evidence.extra))
        share = self.evidence.provable
        goal = self.accepted, self.traffic.weight, share * loss, share * extra
        terms = frugal.learn(features, self.traffic, *goal, self.report)
        votes = imitation.votes(terms, self.traffic)
        return self.prefilter(terms, votes[:, self.accepted], frugal.divide(votes.sum(0), *goal))

    def prefilter(
        self, terms: list[Graph[float]], staying: Array, end: float | None = None
    ) -> Rule:
        """With `end`, its last floor and ceiling meet there if they may, and leave nothing over."""
        if not terms:
            return self.model.rule
        votes, weight = imitation.votes(terms, self.traffic), self.traffic.weight
        no, yes, noise = ~self.accepted, self.accepted, self.noise
        floors = ceilings = np.full(len(terms), exits.NO_FLOOR)
        if self.evidence.loss:
            leaving = votes[:, no], weight[no], self.path[no]
            runs = exits.runs(*leaving, staying, np.ones(staying.shape[1]), noise, self.rng)
            floors = self._certified(runs, self.evidence.loss, terms, 1, end)
        if self.evidence.extra and yes.any():
            leaving = -votes[:, yes], weight[yes], self.path[yes]
            runs = exits.runs(*leaving, -votes[:, no], weight[no], noise, self.rng)
            ceilings = self._certified(runs, self.evidence.extra, terms, -1, end)
        totals = votes.cumsum(0, np.int16)
        length = self._best_length((totals < floors[:, None]) | (-totals < ceilings[:, None]))
        if not length:
            return self.model.rule
        return _prefilter(terms[:length], floors[:length], ceilings[:length], self.model.rule)

    def _longest(self) -> int:
        """Without ceilings, every accepted input takes the whole prefilter on top of the model."""
        weight, longest = self.traffic.weight, max(2 * self.path.max(), 8)
        if not self.evidence.extra and self.accepted.any():
            longest = min(longest, _OVERHEAD * (weight @ self.path) / (weight @ self.accepted) + 1)
        return int(min(longest, imitation.MAX_LENGTH))

    def _certified(
        self,
        runs: exits.Runs,
        trial: Trial,
        terms: list[Graph[float]],
        sign: int,
        end: float | None,
    ) -> Array:
        self.report("Certifying the bound", 0, 1)
        samples = prepare(self.model.input, trial.samples)
        totals = sign * imitation.votes(terms, samples).cumsum(0, np.int16)
        if end is None:
            candidates = exits.ever_bolder(runs, trial.bound)
        else:
            candidates = exits.ending_at(
                math.ceil(sign * (math.ceil(end) - 0.5)), runs, trial.bound
            )
        floors = trial.boldest(candidates, lambda f: exits.leaves(totals, f) & samples.usable)
        return np.full(len(terms), exits.NO_FLOOR) if floors is None else floors

    def _best_length(self, exiting: Array) -> int:
        """Cutting a prefilter short only takes errors away, so the certificate still holds."""
        weight, going = self.traffic.weight, np.ones(len(self.traffic), bool)
        spent, costs = 0.0, [_WORTHWHILE * (weight @ self.path)]
        for exits_here in exiting:
            spent += weight @ going
            going &= ~exits_here
            costs.append(spent + weight[going] @ self.path[going])
        return int(np.argmin(costs))


def _is_scanned(model: Model) -> bool:
    return isinstance(model.input, Window)


def _prefilter(terms: list[Graph[float]], floors: Array, ceilings: Array, rule: Rule) -> Prefilter:
    """Bounds lie halfway between whole totals, so that no back end meets a tie."""
    low, high = (np.where(f == exits.NO_FLOOR, -np.inf, f - 0.5) for f in (floors, ceilings))
    lowest = sum(min(term.leaves) for term in terms) - 0.5
    stumps = Sum(tuple(terms), max(float(low[-1]), lowest), floors=tuple(low.tolist()))
    return Prefilter(rule, stumps, tuple((-high).tolist()) if np.isfinite(high).any() else ())


def _notes(evidence: Evidence) -> dict[str, Label]:
    trials = {"loss": evidence.loss, "extra": evidence.extra}
    return notes({kind: trial for kind, trial in trials.items() if trial}, evidence.holds_for)
