import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers

from samples import sample
from viewfold import Job, Settings
from viewfold.arrays import normalize
from viewfold.networks import building, export, inputs, models, provider
from viewfold.networks.batching import Batcher
from viewfold.networks.cpu import CpuRunner
from viewfold.networks.torch_service import TorchService

SETTINGS = Settings()


def weights(network):
    return models.obtain(network, models.WEIGHTS, SETTINGS, Job())


def published(network, kind):
    return kind.from_pretrained(network.model.repository, revision=network.model.revision)


def agree(network, fed, expected):
    """Our float network is the published one; its 8-bit and 16-bit forms stay close enough to be mixed."""
    expected = normalize(expected.detach().numpy().reshape(-1, expected.shape[-1]))
    exact = building.load(network.name, weights(network))(torch.tensor(fed)[None])[0].numpy()
    np.testing.assert_allclose(normalize(exact)[: len(expected)], expected, atol=2e-4)
    assert normalize(provider.on_cpu(network, SETTINGS, Job(), threads=2)(fed))[0] @ expected[0] > 0.98


@pytest.mark.parametrize("size", [(451, 300), (100, 900)])
def test_dinov2_at_any_shape(size):
    pixels = inputs.for_dinov2(sample("chelsea").resize(size))
    scaled = torch.tensor((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float().permute(2, 0, 1)
    agree(models.DINOV2, pixels, published(models.DINOV2, transformers.AutoModel)(scaled[None]).last_hidden_state)


def test_siglip_on_pictures_and_words():
    model = published(models.SIGLIP, transformers.AutoModel)
    pixels = inputs.for_siglip(sample("coffee"))
    scaled = torch.tensor(pixels / 127.5 - 1).float().permute(2, 0, 1)[None]
    agree(models.SIGLIP, pixels, model.vision_model(scaled).pooler_output)
    ours = inputs.Tokenizer(models.obtain(models.SIGLIP_TEXT, models.TOKENIZER, SETTINGS, Job()))
    theirs = published(models.SIGLIP, transformers.AutoTokenizer)
    for words in ("long " * 100, "A Café, at  night!"):
        assert ours(words).tolist() == theirs(words, padding="max_length", truncation=True).input_ids
    agree(models.SIGLIP_TEXT, ours(words), model.text_model(torch.tensor(ours(words))[None]).pooler_output)


def test_the_half_precision_path_agrees_with_the_compiled_one():
    service, pixels = TorchService(), inputs.for_dinov2(sample("rocket"))
    service.load(models.DINOV2, weights(models.DINOV2), service.accelerator() or "cpu")
    half, compiled = service.run("dinov2", pixels), provider.on_cpu(models.DINOV2, SETTINGS, Job(), threads=2)(pixels)
    assert half.dtype == np.float16
    assert normalize(half[0]) @ normalize(compiled[0]) > 0.98


def test_float_is_kept_when_eight_bits_disagree(tmp_path, monkeypatch):
    class Small(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.randn(672, 16, generator=torch.Generator().manual_seed(0)), False)

        def forward(self, pixels):
            return (pixels.flatten(2).float() - 128) @ self.weight

    fed = export.probes(models.SIGLIP)[0]
    expected, errors = Small()(torch.tensor(fed)[None])[0].numpy(), []
    for least in (0.98, 1.1):
        monkeypatch.setattr(export, "LEAST_AGREEMENT", least)
        export.compile_network(models.SIGLIP, Small().eval(), tmp_path / "small.onnx")
        errors.append(np.abs(CpuRunner(tmp_path / "small.onnx", 1)(fed) - expected).max())
    assert errors[1] < 0.1 < errors[0]


@pytest.mark.parametrize("size", [(4, 3), (3, 4), (1, 1), (20_000, 3), (1, 5000)])
def test_the_grid_follows_the_shape_at_a_fixed_cost(size):
    rows, columns = inputs.patch_grid(*size)
    assert 250 <= rows * columns <= 280
    assert np.sign(columns - rows) == np.sign(size[0] - size[1]) or size == (1, 1)


def test_batches_keep_answers_with_their_callers_and_shrink_to_fit():
    sizes, gate = [], threading.Barrier(16)

    def run(batch):
        threading.Event().wait(0.02)
        if len(batch) > 3:
            raise MemoryError
        sizes.append(len(batch))
        return batch * 2

    def call(number):
        gate.wait()
        return batcher(np.full(1 + number % 2, number)).tolist()

    batcher = Batcher(run)
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(call, range(16))) == [[2 * n] * (1 + n % 2) for n in range(16)]
    assert sum(sizes) == 16 > len(sizes)
