import numpy as np
from sklearn.metrics import adjusted_rand_score

import stumpc
from stumpc.model import NoisyOr
from tests.trainers.scenes import marks, textures


def test_a_cascade_of_views_says_which_fired(train):
    model = train(np.concatenate([marks(200), marks(200, 2, "cross")]), strategy="mcboost", views=2)
    assert all(isinstance(layer, NoisyOr) and len(layer.views) == 2 for layer in model.rule.rules)
    detector = stumpc.compile(model)
    assert detector.predict(textures(1000, seed=9)).mean() < 0.05
    unseen = np.concatenate([marks(50, 7), marks(50, 8, "cross")])
    found = [detector.detect(patch, min_neighbors=0).views for patch in unseen]
    kinds = [index < 50 for index, views in enumerate(found) if len(views)]
    assert len(kinds) > 85
    assert adjusted_rand_score(kinds, np.concatenate(found)) > 0.8
