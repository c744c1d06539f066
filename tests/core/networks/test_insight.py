from pathlib import Path

import numpy as np
import pytest
import torch
from captum import attr

from samples import sample
from viewfold import Job, Settings
from viewfold.errors import ModelError
from viewfold.networks import attribution, insight, models
from viewfold.networks.classifier import Classifier, load_classifier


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
    ours, theirs = (
        attribution.class_saliency(network, cat, 281, method, Job()),
        peer(network).attribute(cat, 281)[0].abs().amax(0),
    )
    assert (ours - theirs).abs().max() <= 1e-4 * theirs.max()


def test_the_activation_map_is_captums_grad_cam(network, cat):
    theirs = attr.LayerGradCam(network, network.model.resnet.encoder.stages[-1]).attribute(
        cat.clone().requires_grad_(), 281, relu_attributions=True
    )
    assert torch.allclose(attribution.class_saliency(network, cat, 281, "cam", Job()) / 15, theirs[0, 0], atol=1e-4)
    assert torch.allclose(attribution.grad_cam(network, cat, 281), theirs[0, 0], atol=1e-4)


def test_integrated_gradients_agree_with_captum_and_add_up_to_the_rise(small_classifier, cat):
    small = load_classifier(Path(small_classifier))
    ours = attribution.integrated_gradients(small, cat, 1, Job())
    theirs = attr.IntegratedGradients(small).attribute(cat, target=1, n_steps=attribution.PATH_STEPS).float()
    assert (ours - theirs).norm() <= 1e-3 * theirs.norm()
    assert ours.sum().item() == pytest.approx((small(cat) - small(0 * cat))[0, 1].item(), rel=0.02)


def test_grad_cam_on_a_transformer_is_that_of_the_tokens_entering_its_last_attention():
    from transformers import ViTConfig, ViTForImageClassification

    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    vit = Classifier(ViTForImageClassification(ViTConfig(**shape, image_size=48, patch_size=16)), {})
    layer = [module for name, module in vit.named_modules() if name.endswith("layernorm_before")][-1]
    pixels = torch.rand(1, 3, 48, 48, requires_grad=True)
    tokens = attr.LayerActivation(vit, layer).attribute(pixels)[0, 1:]
    gradients = attr.LayerGradientXActivation(vit, layer, multiply_by_inputs=False).attribute(pixels, 1)[0, 1:]
    expected = (tokens @ gradients.mean(0)).clamp(min=0).reshape(3, 3)
    assert expected.max() > 0
    assert torch.allclose(attribution.grad_cam(vit, pixels, 1), expected, atol=1e-3 * expected.max().item())
    for method in ("cam", "guided"):
        with pytest.raises(ModelError):
            attribution.class_saliency(vit, pixels, 1, method, Job())


def test_ascent_raises_a_channel(network):
    first, *_, last = insight.maximise(network, 1, 7, 25)
    before, after = (insight.activations(network, image[None], 2)[-1][0, 7].mean() for image in (first, last))
    assert after > 1.5 * before + 0.1
