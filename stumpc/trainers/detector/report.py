"""What a run reached on its held-out images, and the advice that it has evidence for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from stumpc.data.matching import FALSE, match
from stumpc.data.mistakes import Mistake, find_mistakes, save_sheet
from stumpc.data.overlap import intersections
from stumpc.formats.parsing import some
from stumpc.model import Label, Model
from stumpc.trainers.detector.pilot import Choices
from stumpc.trainers.detector.second_stage import PLANS
from stumpc.trainers.detector.training_set import TrainingSet
from stumpc.trainers.detector.validation import Trial

_GOOD, _POOR = 0.9, 0.6  # mAP50
_WIDE_GAP = 0.1  # in mAP50, between the images that it learnt from and the others
_PLENTY = 300  # objects of a class
_FEW_TO_JUDGE = 30  # held-out objects
_SURE = 25.0  # the score of a chance of 0.74
_MANY_SUSPECTS = 0.03  # for each object
_SMALL = 16  # pixels
_TREES = sum(plan.classifier_trees for plan in PLANS)  # the fewest that judge the objects


@dataclass(frozen=True)
class Report:
    """`held_out` and `seen` are trials on plain images that it has not, and has, learnt from."""

    model: Model
    data: TrainingSet
    choices: Choices
    held_out: Trial
    seen: Trial

    def notes(self, sheet: Path | None) -> dict[str, Label]:
        notes: dict[str, Label] = {"reached": self._reached, "looks for": self._looks_for}
        notes["mAP50"] = round(self.held_out.figures.map50, 3)
        if advice := "; ".join(self._advice()):
            notes["advice"] = advice
        if sheet and save_sheet(self._mistakes, sheet):
            notes["mistakes"] = sheet.name
        return notes

    @property
    def _reached(self) -> str:
        figures, policy = self.held_out.figures, self.model.policy
        precision, recall = figures.at(policy.min_neighbors)
        scores, chances = np.transpose(policy.calibration)
        confidence = np.interp(policy.min_neighbors, scores, chances)
        where = "held-out" if self.data.holds_out else "training"
        text = (
            f"average precision {figures.map50:.2f} (mAP50; mAP50-95 {figures.map50_95:.2f}) on "
            f"{figures.objects:,} objects in {figures.images:,} {where} images"
        )
        if self.data.training.crops:
            text += ", some made by pasting crops"
        if self.data.one_scene and self.data.holds_out:
            text += ", which show the same scene as the others"
        text += (
            f"; precision {precision:.0%} and recall {recall:.0%} at confidence {confidence:.2f}"
        )
        if figures.classes:
            text += "; " + ", ".join(f"{n} {own.map50:.2f}" for n, own in figures.classes.items())
        if figures.unjudged:
            text += f"; not judged, for want of held-out objects: {', '.join(figures.unjudged)}"
        return text

    @property
    def _looks_for(self) -> str:
        view, (mirrored, quarter_turns, _) = self.model.views[0], self.choices
        size = np.sqrt(np.prod(view.box[2:])) * self.data.shrink
        text = f"objects from about {0.8 * size * view.min_scale:.0f} pixels"
        text += f" to {size * view.max_scale:.0f}" if np.isfinite(view.max_scale) else " up"
        if quarter_turns:
            text += ", any way up"
        if not mirrored.all():
            names = some(
                [name for name, own in zip(self.data.classes, mirrored, strict=True) if not own]
            )
            text += f"; {names} not mirrored" if mirrored.any() else "; nothing mirrored"
        return text

    @cached_property
    def _mistakes(self) -> list[Mistake]:
        trial = self.held_out.above(self.model.policy.min_neighbors)
        scenes, truths = trial.validation.scenes, trial.validation.truths
        images, files = [scene.pixels for scene in scenes], [scene.file for scene in scenes]
        return find_mistakes(images, trial.found, truths, self.data.classes, paths=files)

    def _advice(self) -> Iterator[str]:
        figures = self.held_out.figures
        if suspects := self._suspects():
            yield f"look for objects without a box in {some(suspects)}: it is sure of some there"
        if not self.data.holds_out:
            yield "no images were held out, so evaluate it on others to learn how it really does"
        elif figures.map50 < _GOOD:
            yield from self._on_accuracy()
        elif figures.objects < _FEW_TO_JUDGE:
            yield "these figures are rough, and more photos would make them and the threshold surer"
        if not any(len(photo.objects) for photo in self.data.training.photos):
            yield "photos with boxes would teach it more than crops, and set its threshold better"

    def _on_accuracy(self) -> Iterator[str]:
        figures, objects = self.held_out.figures, self.data.training.objects
        counts = dict(zip(self.data.classes, np.bincount(objects.class_ids).tolist(), strict=False))
        if figures.classes:
            name = min(figures.classes, key=lambda name: figures.classes[name].map50)
            text = f"the weakest class is {name}, with {counts.get(name, 0):,} boxes to learn from"
            others = Counter(m.taken_for for m in self._mistakes if m.label == name and m.taken_for)
            for other, count in others.most_common(1):
                if 4 * count >= figures.classes[name].objects:
                    text += f", and is taken for {other}"
            yield text
        if (seen := self.seen.figures.map50) > figures.map50 + _WIDE_GAP:
            yield f"it reaches {seen:.2f} on its training photos, so more varied ones would help"
        if figures.map50 >= _POOR:
            return
        size = np.median(np.sqrt(objects.sides.prod(1))) * self.data.shrink
        if sum(len(step.classifier or ()) for step in self.model.second_stages[0].steps) < _TREES:
            yield "this run was shorter than the defaults, so try those next"
        elif size < _SMALL:
            yield f"a typical object is only {size:.0f} pixels wide, so closer photos would help"
        elif np.median(list(counts.values())) >= _PLENTY:
            yield "these objects vary too much for boosted trees: they need a neural network"

    def _suspects(self) -> list[str]:
        """Images with sure boxes that touch no object, though it learnt that those are false.

        A weak detector has such boxes too, so there they must also outscore a typical object.
        """
        figures, files = self.seen.figures, Counter[str]()
        typical = figures.thresholds[figures.recall >= 0.5].max(initial=0)
        if typical < self.model.policy.min_neighbors:
            return []
        is_strong = figures.at(_SURE)[1] >= _GOOD
        trial = self.seen.above(_SURE if is_strong else max(typical, _SURE))
        validation = trial.validation
        for scene, found, truth in zip(
            validation.scenes, trial.found, validation.truths, strict=True
        ):
            false = found.boxes[match(found, truth, [0.5])[0] == FALSE]
            covered = intersections(false, truth.boxes).max(1, initial=0) / false[:, 2:].prod(1)
            files[scene.file] += int(np.sum(covered < 0.25))
        is_many = files.total() >= max(_MANY_SUSPECTS * figures.objects, 5)
        return [name for name, _ in (+files).most_common()] if is_many else []
