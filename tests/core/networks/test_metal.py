"""Metal has no float64. The processor plays it, by refusing every tensor of that type."""

import io

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import samples
from viewfold import Job, Settings
from viewfold.library.attacks.results import ATTACKS
from viewfold.library.saliency.results import CLASS_METHODS
from viewfold.networks import models
from viewfold.networks.lab import Lab


class Metal(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        if any(getattr(each, "dtype", None) == torch.float64 and each.ndim for each in tree_leaves(result)):
            raise TypeError(f"{operation} made a float64 tensor")
        return result


@pytest.fixture
def lab(small_classifier):
    lab = Lab(Settings(device="cpu", cores=1))
    lab._loaded[models.CLASSIFIER] = lab.classifier(small_classifier, Job())
    with Metal():
        yield lab


@pytest.mark.parametrize("method", ATTACKS)
def test_attacks(lab, method):
    picture = samples.sample("chelsea").resize((48, 48))
    [run] = lab.attack(models.CLASSIFIER, [(picture.tobytes(), 48, 48)], (method, None, None, None, 8, 0), job=Job())
    assert run["l2"] > 0


@pytest.mark.parametrize("method", ["cosine", "dense", "dlp", "implants"])
def test_heads(lab, method):
    labels = np.arange(40) % 2
    features = np.random.default_rng(0).normal(size=(40, 4, 8)) + 9 * np.eye(8)[labels, None]
    given = np.where(np.arange(40) < 20, labels, -1) if method == "dlp" else labels
    assert ((lab.head((method,), features, given, features, job=Job()).mean(1) < 0.5) == labels).all()


@pytest.mark.parametrize("method", ["pairs", "triplet", "contrastive"])
def test_metrics(lab, method):
    groups, vectors = np.arange(30).reshape(3, 10), np.random.default_rng(0).normal(size=(30, 8))
    examples = groups if method == "pairs" else [(0, groups[0], groups[1])]
    assert lab.metric(method, [(1.0, vectors)], examples, job=Job())[0].shape == (8, 8)


def test_looking_inside(lab):
    samples.made_up(0).save(file := io.BytesIO(), "PNG")
    for method in CLASS_METHODS:
        assert lab.class_saliency(models.CLASSIFIER, np.asarray(samples.made_up(0)), 0, method, job=Job())[0].ndim == 2
    assert lab.peaks([file.getvalue()], job=Job())[0]
    assert lab.maximise(1, 0, 2, job=Job()).shape == (96, 96, 3)
    assert lab.invert_hog(np.full((2, 2, 2, 2, 9), 1 / 6), 4, job=Job()).shape == (12, 12)
