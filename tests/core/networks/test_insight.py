import numpy as np
import pytest
import torch
from captum import attr

from samples import sample
from viewfold import Job, Settings
from viewfold.networks import insight, models
from viewfold.networks.classifier import load_classifier


@pytest.fixture(scope="module")
def folder():
    return models.obtain_classifier(models.CLASSIFIER, Settings(), Job())


@pytest.fixture(scope="module")
def network(folder):
    return load_classifier(folder)


@pytest.fixture(scope="module")
def cat():
    return torch.tensor(np.array(sample("chelsea").resize((160, 96)))).permute(2, 0, 1)[None] / 255


def test_the_folded_classifier_agrees_with_transformers(network, folder, cat):
    from transformers import AutoModelForImageClassification

    stock = AutoModelForImageClassification.from_pretrained(folder).eval()
    assert torch.allclose(network(cat), stock((cat - network.mean) / network.deviation).logits, atol=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("method", "peer"),
    [("gradient", attr.Saliency), ("deconvnet", attr.Deconvolution), ("guided", attr.GuidedBackprop)],
)
def test_gradient_maps_agree_with_captum(network, cat, method, peer):
    ours, theirs = insight.class_saliency(network, cat, 281, method), peer(network).attribute(cat, 281)[0].abs().amax(0)
    assert (ours - theirs).abs().max() <= 1e-4 * theirs.max()


def test_the_activation_map_is_captums_grad_cam(network, cat):
    theirs = attr.LayerGradCam(network, network.model.resnet.encoder.stages[-1]).attribute(
        cat.clone().requires_grad_(), 281, relu_attributions=True
    )
    assert torch.allclose(insight.class_saliency(network, cat, 281, "cam") / 15, theirs[0, 0], atol=1e-4)


def test_ascent_raises_a_channel(network):
    first, *_, last = insight.maximise(network, 1, 7, 25)
    before, after = (insight.activations(network, image[None], 2)[-1][0, 7].mean() for image in (first, last))
    assert after > 1.5 * before + 0.1
