"""C&W against Foolbox's (pip install foolbox) on the first photos in FOLDER, and what smoothing adds to a step.

Foolbox's result is judged before rounding to 8 bits, which favours it; ours is judged after.
"""

import itertools
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import common
from viewfold import Job, Settings
from viewfold.attacks.methods import Contest
from viewfold.attacks.smoothing import Smoother
from viewfold.networks import models
from viewfold.networks.attacking import STEPS, steps_of
from viewfold.networks.classifier import load_classifier


def main() -> None:
    import foolbox

    parser = common.parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=3)
    options, cores = parser.parse_args(), Settings().cores
    network = load_classifier(models.obtain_classifier(models.CLASSIFIER, Settings(), Job()))
    paths = sorted(options.folder.iterdir())[: options.count]
    images = network.tensor(np.array([Image.open(path).convert("RGB").resize((224, 224)) for path in paths]))
    labels, rows, paces = network(images).argmax(1), [], {}
    for method, steps in (("cw", 70), ("cw", STEPS["cw"]), ("scw", STEPS["scw"])):
        contest, times = Contest(network, images, labels, targeted=False), [time.perf_counter()]
        times += [time.perf_counter() for _ in steps_of(contest, method, None, steps, cores)]
        paces[method] = np.median([after - before for before, after in itertools.pairwise(times)])
        rows.append([f"Viewfold {method}, {steps} steps", contest.distortions.mean().item(), times[-1] - times[0]])
    for rounds, steps, start in ((1, 60, 1.0), (3, 50, 0.3)):
        attack = foolbox.attacks.L2CarliniWagnerAttack(rounds, steps, 0.002, initial_const=start, abort_early=False)
        started = time.perf_counter()
        found, _, won = attack(foolbox.PyTorchModel(network, (0, 1)), images, labels, epsilons=None)
        name = f"Foolbox, {rounds} × {steps} steps ({int(won.sum())} of {len(won)} fooled)"
        rows.append([name, (found - images)[won].flatten(1).norm(dim=1).mean().item(), time.perf_counter() - started])
    common.table(["Attack", "Mean L2", "Seconds"], *rows)
    print(f"Smoothing adds {100 * (paces['scw'] / paces['cw'] - 1):.0f}% to a step of {1000 * paces['cw']:.0f} ms")
    # Against a linear classifier, a step along d must be |d| |g| / (d · g) times as long as one along the gradient g.
    gradients, smoother = Contest(network, images, labels, targeted=False).gradient(images)[1], Smoother(images)
    free = torch.zeros_like(images, requires_grad=True)
    smooth = smoother(torch.autograd.grad(smoother(free), free, gradients)[0])
    cosines = torch.cosine_similarity(gradients.flatten(1), smooth.flatten(1))
    print(f"The smoothed gradient has a median cosine of {cosines.median():.2f} with the gradient")


if __name__ == "__main__":
    torch.set_num_threads(Settings().cores)
    main()
