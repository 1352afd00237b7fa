"""Small valid files of every format, made afresh from fixed seeds."""

import io
import json
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from stumpc.formats.native import dumps
from stumpc.formats.opencv import storage
from stumpc.formats.opencv.writer import to_xml
from stumpc.model import All, Columns, Gate, Mode, Model, NoisyOr, PixelPatch, ScanPolicy, Window
from tests.cell_models import FINE_GREY, SQUARE, random_detector, random_sum, two_stage_detector
from tests.random_ensembles import random_ensemble
from tests.random_models import RULES, random_model, random_segmenter

# Few windows, since `interpret` builds once for each.
HAAR_WINDOW, LBP_WINDOW = Window(12, 10, opencv_scan=True), Window(9, 9, None, opencv_scan=True)
VOTING_WINDOW, _VOTING = Window(8, 8), ScanPolicy(sparse=True, weighted_votes=True)
IMAGES = ("a.png", "b c.png")
BOXES = [(name, 3 + 5 * i, 2 + 3 * i, 16, 14) for name in IMAGES for i in range(6)]
COLUMNS = Columns(3, ("age", "colour", "mean size"), categories=((), ("red", "blue"), ()))
_RELEASED = Path(__file__).parents[2] / "tests/formats/version_1"


def native() -> Iterator[str]:
    yield from (path.read_text(encoding="utf-8") for path in sorted(_RELEASED.iterdir()))
    rng, rows = np.random.default_rng(0), Columns(3, precision="float32", exact_sets=True)
    for rule in RULES:
        for source in (HAAR_WINDOW, Columns(4), rows):
            yield dumps(random_model(rng, source, rules=(rule,), terms=2))
    yield dumps(random_model(rng, Columns(4), ("column",), ("sum",), ("stump",), terms=12))
    for features in (("haar", "tilted"), ("haar",), ("lbp",)):  # that OpenCV's format can hold
        window = LBP_WINDOW if "lbp" in features else HAAR_WINDOW
        stages = (random_model(rng, window, features, (rule,), terms=3).rule for rule in RULES[:2])
        yield dumps(Model(window, All(tuple(replace(s, precision="float64") for s in stages))))
    for rule in ("soft", "all"):
        yield dumps(random_model(rng, VOTING_WINDOW, ("haar",), (rule,), terms=3, policy=_VOTING))
    for rule in ("sum", "all"):
        yield dumps(random_segmenter(rng, PixelPatch(5, 3), (rule,), terms=3))
    for source, size in ((Columns(2), 2), (Window(3, 4), 12)):
        model = random_model(rng, source, rules=("sum",), terms=2)
        modes = tuple(Mode(-0.5, (centre,), ((0.5,),)) for centre in (-1.0, 1.0))
        gate = Gate((tuple(rng.normal(size=size).tolist()),), modes)
        yield dumps(replace(model, rule=NoisyOr((model.rule,) * 2, 0.3, gate)))


def native_channels() -> Iterator[str]:
    rng = np.random.default_rng(0)
    yield dumps(two_stage_detector(rng))
    yield dumps(two_stage_detector(rng, stretched=True, classes=("a", "b"), landmarks=0))
    yield dumps(random_detector(rng, FINE_GREY, whole=False))
    yield dumps(Model(SQUARE, random_sum(rng, SQUARE, 40, deepest=2)))  # in packed columns
    yield dumps(Model(SQUARE, random_sum(rng, SQUARE, 170, deepest=1)))  # with a tail


def new_cascades() -> Iterator[str]:
    yield from map(to_xml, _cascades(HAAR_WINDOW, ("haar", "tilted")))
    yield from map(to_xml, _cascades(LBP_WINDOW, ("lbp",)))


def old_cascades() -> Iterator[str]:
    for model in _cascades(HAAR_WINDOW, ("haar", "tilted")):
        stages = [
            {"trees": list(map(_old_tree, stage.terms)), "stage_threshold": stage.threshold}
            for stage in model.rule.rules
        ]
        size = f"{model.input.width} {model.input.height}"
        yield _xml("opencv_storage", {"old": {"size": size, "stages": stages}})


def yaml_cascades() -> Iterator[str]:
    """And OpenCV's JSON, which goes the same way when it has comments."""
    import yaml

    for text in list(new_cascades())[::3]:
        document = storage.from_xml(text)
        yield "%YAML:1.0\n" + yaml.safe_dump(document, default_flow_style=None).replace("'", "")
        yield json.dumps(document, indent=0).replace("{", "{ // a comment", 1)


def lightgbm() -> Iterator[str]:
    from lightgbm import LGBMClassifier

    frame, y = _frame()
    for options in ({}, {"zero_as_missing": True}, {"num_leaves": 2, "objective": "cross_entropy"}):
        usual = {"num_leaves": 4, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
        for X in (frame, frame[["age", "size"]].to_numpy()):
            estimator = LGBMClassifier(n_estimators=3, **usual | options).fit(X, y)
            lines = estimator.booster_.model_to_string().splitlines(keepends=True)
            yield "".join(line for line in lines if line[0] != "[" or "categorical" in line)


def xgboost() -> Iterator[str]:
    from xgboost import XGBClassifier

    for options in ({}, {"booster": "dart"}, {"max_depth": 1, "objective": "binary:hinge"}):
        usual = {"n_estimators": 3, "max_depth": 2, "n_jobs": 1, "enable_categorical": True}
        with warnings.catch_warnings(action="ignore"):  # DART is deprecated, but its files remain
            booster = XGBClassifier(**usual | options).fit(*_frame()).get_booster()
        yield booster.save_raw("json").decode()


def native_ensembles() -> Iterator[str]:
    return (dumps(random_ensemble(seed, trees=3, nodes=3)) for seed in range(6))


def _many_outputs() -> Iterator[tuple[str, Any, Any]]:
    """The kind of estimator, and columns of numbers with their classes or values."""
    frame, y = _frame()
    X = frame[["age", "size"]].to_numpy()
    yield from (("Classifier", X, y + (X[:, 0] > np.nanmedian(X[:, 0]))), ("Regressor", X, y + 1.0))


def lightgbm_ensembles() -> Iterator[str]:
    import lightgbm

    for kind, X, y in _many_outputs():
        estimator = getattr(lightgbm, f"LGBM{kind}")(n_estimators=2, num_leaves=3, verbose=-1)
        yield estimator.fit(X, y).booster_.model_to_string().partition("feature_importances")[0]


def xgboost_ensembles(form: str) -> Iterator[bytes]:
    import xgboost

    for kind, X, y in _many_outputs():
        for strategy in ("one_output_per_tree", "multi_output_tree"):
            options = {"n_estimators": 2, "max_depth": 2, "n_jobs": 1, "multi_strategy": strategy}
            booster = getattr(xgboost, f"XGB{kind}")(**options).fit(X, y).get_booster()
            yield bytes(booster.save_raw(form))


def catboost(form: str) -> Iterator[bytes]:
    import catboost

    for kind, X, y in _many_outputs():
        for policy in ("SymmetricTree", "Lossguide"):
            quiet = {"thread_count": 1, "silent": True, "allow_writing_files": False}
            estimator = getattr(catboost, f"CatBoost{kind}")(
                2, depth=2, grow_policy=policy, **quiet
            )
            facts = estimator.fit(X, y).get_metadata()
            loss = json.loads(facts["params"])["loss_function"]
            for key in set(facts.keys()) - {"class_params"}:  # they would take most mutations
                del facts[key]
            facts["loss_function"] = json.dumps(loss)
            with tempfile.TemporaryDirectory() as folder:
                estimator.save_model(str(path := Path(folder, "model")), form)
                yield path.read_bytes()


def info_lists() -> Iterator[str]:
    boxes = ((name, [box[1:] for box in BOXES if box[0] == name]) for name in IMAGES)
    yield "".join(f"{name} 6 {' '.join(map(str, np.ravel(own)))}\n" for name, own in boxes)


def background_lists() -> Iterator[str]:
    yield '# scenery\na.png\n"b c.png"\r\n.\\a.png\n'


def box_tables() -> Iterator[str]:
    rows = [",".join(map(str, box)) for box in BOXES]
    yield "\n".join(rows)
    yield "\n".join(["image,x,y,width,height,label", *(f"{row},car" for row in rows), "a.png,,,,,"])
    corners = (f"{name};{x},5;{y};{x + w};{y + h}" for name, x, y, w, h in BOXES)
    yield "\r\n".join(["My boxes;;;;", "filename;xmin;ymin;xmax;ymax", *corners])


def coco() -> Iterator[str]:
    marks = [
        {"image_id": IMAGES.index(name), "bbox": box, "category_id": 1, "iscrowd": int(i == 3)}
        for i, (name, *box) in enumerate(BOXES)
    ]
    images = [{"id": i, "file_name": name} for i, name in enumerate(IMAGES)]
    kinds = [{"id": 1, "name": "car"}]
    yield json.dumps({"images": images, "annotations": marks, "categories": kinds})


def voc() -> Iterator[str]:
    objects = "".join(
        _xml("object", {"name": "car", "difficult": int(i == 3), "bndbox": {
            "xmin": x, "ymin": y, "xmax": x + width, "ymax": y + height,
        }})
        for i, (_, x, y, width, height) in enumerate(BOXES)
    )  # fmt: skip
    yield f'<?xml version="1.0"?><annotation><filename>a.png</filename>{objects}</annotation>'


def labelme() -> Iterator[str]:
    kinds = "rectangle", "polygon", "circle", "mask", "point", "rectangle"
    shapes = [
        {"label": "car", "shape_type": kind, "points": [[x, y], [x + w, y + h]], "group_id": None}
        for kind, (_, x, y, w, h) in zip(kinds, BOXES, strict=False)
    ]
    yield json.dumps({"shapes": shapes, "imagePath": "a.png", "imageWidth": 64, "imageHeight": 48})


def cvat() -> Iterator[str]:
    shapes = (
        '<box label="car" xtl="2" ytl="3" xbr="12" ybr="14" rotation="10" frame="0" outside="0"/>'
        '<ellipse label="car" cx="20" cy="20" rx="5" ry="6" frame="0"/>'
        '<polygon label="car" points="1,2;19,4;5,18" frame="0"/>'
    )
    yield f'<annotations><image name="a.png" width="64" height="48">{shapes}</image></annotations>'
    frames = "<meta><job><start_frame>0</start_frame><stop_frame>0</stop_frame></job></meta>"
    yield f'<annotations>{frames}<track label="car">{shapes}</track></annotations>'


def imglab() -> Iterator[str]:
    images = "".join(
        f"<image file='{name}'><box left='{x}' top='{y}' width='{w}' height='{h}' "
        f"ignore='{int(i == 3)}'><label>car</label></box></image>"
        for i, (name, x, y, w, h) in enumerate(BOXES)
    )
    yield f"<dataset><images>{images}</images></dataset>"


def yolo_labels() -> Iterator[str]:
    yield "0 0.5 0.5 0.2 0.3\n0 0.1 0.1 0.4 0.1 0.3 0.5\n0 0.5 0.5 0.2 0.2 0.4 0.4 2\n"


def yolo_descriptions() -> Iterator[str]:
    yield "path: .\ntrain: [.]\nval: lost\nkpt_shape: [1, 3]\nnames:\n  0: car\n"


def tables() -> Iterator[str]:
    yield 'age,colour,mean size,label\n31,red,0.5,yes\n,blue,1e3,no\n7,"green, dark",NA,no\n'
    yield "Survey;;\n\nMean size;Colour;Age\r\n1.234,5;RED;31\r\n0,25;blue;40\r\n"
    yield "1\t0\t2.5\n3\t1\t-4.0\n5\t0\t6.125\n"
    yield ",0,1,2\n0,1.5,0,3\n1,2.5,1,4\n"


def vec() -> Iterator[bytes]:
    samples = (b"\0" + patch.astype("<i2").tobytes() for patch in patches())
    yield np.array([12, 64, 0], "<i4").tobytes() + b"".join(samples)


def npy() -> Iterator[bytes]:
    np.save(file := io.BytesIO(), patches())
    yield file.getvalue()


def npz() -> Iterator[bytes]:
    np.savez(file := io.BytesIO(), images=patches(), labels=np.arange(12) % 2)
    yield file.getvalue()


def patches() -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (12, 8, 8), np.uint8)


def _cascades(window: Window, features: tuple[str, ...]) -> Iterator[Model]:
    rng = np.random.default_rng(1)
    for graphs in (("stump",), ("stump",), ("stump", "tree"), ("tree",)):
        stages = (random_model(rng, window, features, ("sum",), graphs, 2).rule for _ in range(2))
        yield Model(window, All(tuple(replace(stage, precision="float64") for stage in stages)))


def _old_tree(graph: Any) -> list[dict[str, Any]]:
    def way(side: str, child: int) -> dict[str, Any]:
        return {f"{side}_val": graph.leaves[~child]} if child < 0 else {f"{side}_node": child}

    return [
        {
            "feature": {
                "rects": [" ".join(map(str, rect)) for rect in test.feature.rects],
                "tilted": int(test.feature.tilted),
            },
            "threshold": test.threshold,
            **way("left", yes),
            **way("right", no),
        }
        for test, yes, no in graph.nodes
    ]


def _xml(tag: str, value: Any) -> str:
    def element(tag: str, value: Any) -> ElementTree.Element:
        made = ElementTree.Element(tag)
        if isinstance(value, dict):
            made.extend(element(*field) for field in value.items())
        elif isinstance(value, list):
            made.extend(element("_", item) for item in value)
        else:
            made.text = str(value)
        return made

    return ElementTree.tostring(element(tag, value), "unicode")


def _frame() -> tuple[Any, np.ndarray]:
    import pandas as pd

    rng = np.random.default_rng(0)
    age, size, kind = rng.normal(size=200), rng.integers(-2, 3, 200), rng.integers(0, 5, 200)
    y = age + size / 2 + 2 * (kind % 2) > 1
    age[::9] = np.nan
    colour = pd.Categorical.from_codes(kind, ["red", "blue", "green", "grey", "pink"])
    return pd.DataFrame({"age": age, "colour": colour, "size": size}), y.astype(int)
