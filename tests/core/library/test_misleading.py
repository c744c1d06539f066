import numpy as np
import pytest
import torch
from PIL import Image

from samples import command, sample, write
from viewfold import ViewfoldError
from viewfold.attacks import retrieval


@pytest.mark.parametrize("each", [False, True])
def test_descent_on_a_linear_loss_ends_on_its_bound(each):
    slope = torch.randn(3, 8, 8, generator=torch.Generator().manual_seed(0)).sign()
    picture = torch.full((3, 8, 8), 100.0)
    *_, change = retrieval.descend(lambda x: (x * slope).sum(), picture, 0 * picture, 10, bound=3, each=each)
    assert torch.allclose(change, -3 * slope, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_an_enlarged_and_rounded_change_keeps_its_bound(seed):
    random = torch.Generator().manual_seed(seed)
    picture, change = (
        torch.randint(0, 256, (3, 40, 50), generator=random).float(),
        4 * torch.randn(3, 9, 9, generator=random),
    )
    assert 2 < (retrieval.applied(picture, change, bound=2.5, each=False) - picture).square().mean().sqrt() <= 2.5
    assert (retrieval.applied(picture, change, bound=3, each=True) - picture).abs().max() == 3


def test_a_saved_file_at_40_db_retrieves_the_chosen_photo_and_is_kept(indexed, real_photos, tmp_path):
    photo, target = real_photos / "other/rocket.jpg", real_photos / "other/coffee.jpg"
    run = indexed.attack_search(photo, target)
    before, after = (np.asarray(Image.open(file), float) for file in (photo, run.adversarial))
    assert 10 * np.log10(255**2 / np.square(after - before).mean()) == pytest.approx(run.psnr, abs=0.01)
    assert (run.psnr >= 40, run.succeeded, run.before[0].photo.path) == (True, True, photo)
    assert indexed.search(after.astype(np.uint8))[0].photo.path == target
    written = run.adversarial.stat().st_mtime_ns
    [line], _ = command(indexed.folder, "mislead", photo, "--target", target, "--out", tmp_path)
    assert (line["rank_after"], line["after"][0]["path"], run.adversarial.stat().st_mtime_ns) == (
        1,
        str(target),
        written,
    )
    assert run._repr_html_().count("<img") == 23
    with pytest.raises(ViewfoldError, match="Choose another photo"):
        indexed.attack_search(photo, photo)


def test_a_photo_vanishes_from_its_own_results_within_epsilon(library, root):
    photo = write(root / "cat.jpg", sample("chelsea"))
    for seed in range(16):
        write(root / f"{seed}.jpg", seed)
    library.index(root, until="quick")
    run = library.attack_search(photo, epsilon=6, steps=12)
    assert (run.ranks[0], run.ranks[1] > 10, run.linf, run.steps) == (1, True, 6, 12)
