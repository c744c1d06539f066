"""A GPU that runs out of memory, played by a network that refuses large batches."""

import numpy as np
import pytest
import torch

import samples
from viewfold import Job, Settings
from viewfold.networks.classifier import Classifier
from viewfold.networks.lab import Lab


@pytest.mark.parametrize("room", [2, 0])
def test_attacks_halve_their_batch_and_then_leave_the_device(small_classifier, monkeypatch, room):
    lab, forward, sizes = Lab(Settings(device="cpu")), Classifier.forward, set()
    pictures = [(samples.made_up(seed).tobytes(), 160, 120) for seed in range(3)]
    expected = lab.attack(small_classifier, pictures, ("fgsm", None, None, 4, None, 0), job=Job())
    lab.move_to("cpu:0")

    def cramped(network, pixels):
        if lab.device != "cpu" and len(pixels) > room:
            raise torch.OutOfMemoryError
        sizes.add(len(pixels))
        return forward(network, pixels)

    monkeypatch.setattr(Classifier, "forward", cramped)
    found = lab.attack(small_classifier, pictures, ("fgsm", None, None, 4, None, 0), job=Job())
    assert (sizes, lab.device) == ({1, 2}, "cpu:0" if room else "cpu")
    np.testing.assert_allclose([run["l2"] for run in found], [run["l2"] for run in expected], rtol=1e-3)
