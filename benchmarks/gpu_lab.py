"""Attacks, saliency and training on the GPU against the processor, with a seeded ResNet-50 and made-up features.

Also checks that the two agree, and that the work is finished when the GPU's memory is cut short.
"""

import functools
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
import torch
import transformers
from PIL import Image

import common
from viewfold import Job, Settings
from viewfold.arrays import normalize
from viewfold.encoding.whitening import Whitening
from viewfold.networks import inputs, models, vit
from viewfold.networks.aims import Aim, Pull
from viewfold.networks.lab import Lab, OwnLab
from viewfold.networks.misleading import mislead

PHOTOS = 8


def pictures() -> list[tuple[bytes, int, int]]:
    sources = [Image.fromarray(getattr(skimage.data, name)()) for name in ("astronaut", "chelsea", "coffee", "rocket")]
    return [(sources[n % 4].resize((224, 224)).rotate(90 * (n // 4)).tobytes(), 224, 224) for n in range(PHOTOS)]


def seed_classifier(folder: Path) -> None:
    """Its norms are fitted to the photos, and its residual branches start small, or it would be chaotic."""
    torch.manual_seed(0)
    model = transformers.ResNetForImageClassification(transformers.ResNetConfig(num_labels=1000))
    for name, module in model.named_modules():
        if name.endswith("layer.2.normalization"):
            module.weight.data *= 0.1
    pixels = torch.tensor(np.array([np.frombuffer(rgb, np.uint8).reshape(224, 224, 3) for rgb, *_ in pictures()]))
    with torch.no_grad():
        for _ in range(30):
            model(pixels.permute(0, 3, 1, 2) / 127.5 - 1)
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"size": 224, "image_mean": 0.5, "image_std": 0.5}))


def timed(work: functools.partial[object]) -> tuple[float, object]:
    answers = []
    return common.seconds(lambda: answers.append(work(job=Job()))), answers[0]


def attacks(gpu: Lab, cpu: Lab, name: str) -> None:
    rows = []
    for lab in (gpu, cpu):
        lab.attack(name, pictures(), ("fgsm", None, None, 1, None, 0), job=Job())
    for method in ("ifgsm", "cw", "scw", "bp"):
        asked = name, pictures(), (method, None, None, None, None, 0)
        (fast, runs), (slow, others) = (timed(functools.partial(lab.attack, *asked)) for lab in (gpu, cpu))
        verdicts = cpu.verdicts(name, [run["files"][1] for run in runs], False, job=Job())[""]
        holding = sum(run["fooled"] and said != run["before"][0][0] for run, said in zip(runs, verdicts, strict=True))
        sizes = [float(np.median([run["l2"] for run in each])) for each in (runs, others)]
        rows.append([method, fast, slow, slow / fast, *sizes, f"{holding} of {sum(run['fooled'] for run in runs)}"])
    common.table(["Attack", "GPU s", "CPU s", "Ratio", "GPU L2", "CPU L2", "Successes that hold on the CPU"], *rows)


def training(gpu: Lab, cpu: Lab) -> None:
    random, rows = np.random.default_rng(0), []
    classes = np.arange(10_000) % 20
    vectors = normalize(random.normal(size=(20, 512))[classes] + 2 * random.normal(size=(10_000, 512)))
    regions = normalize(vectors[:3000, None, :128] + random.normal(0, 0.04, (3000, 16, 128)))
    cases = {
        "dlp": (vectors[:, None], np.where(np.arange(10_000) < 100, classes, -1), vectors[:3000, None]),
        "dense": (regions[:400], classes[:400], regions),
        "implants": (regions[:400], classes[:400], regions),
    }
    for lab in (gpu, cpu):
        lab.head(("dense", "warm"), *cases["dense"], job=Job())
    for method, arguments in cases.items():
        (fast, a), (slow, b) = (timed(functools.partial(lab.head, (method,), *arguments)) for lab in (gpu, cpu))
        rows.append(
            [method, fast, slow, slow / fast, len(np.intersect1d(*(x.mean(1).argsort()[-150:] for x in (a, b))))]
        )
    groups = [np.flatnonzero(classes == label)[:50] for label in range(20)]
    tuples = [(n, groups[n % 20][25:30], groups[(n + 1) % 20][:20]) for n in range(500)]
    for method, examples in (("pairs", groups), ("triplet", tuples)):
        (fast, a), (slow, b) = (
            timed(functools.partial(x.metric, method, [(1, vectors)], examples)) for x in (gpu, cpu)
        )
        best = [((mapped := normalize(vectors @ each[0])) @ mapped[0]).argsort()[-150:] for each in (a, b)]
        rows.append([method, fast, slow, slow / fast, len(np.intersect1d(*best))])
    common.table(["Training", "GPU s", "CPU s", "Ratio", "Shared of the best 150"], *rows)


def saliency(gpu: Lab, cpu: Lab, name: str) -> None:
    rows, pixels = [], skimage.data.chelsea()
    for method in ("grad-cam", "integrated", "guided"):
        works = [functools.partial(lab.class_saliency, name, pixels, 7, method) for lab in (gpu, cpu)]
        _, (fast, a), _, (slow, b) = (timed(work) for work in works for _ in range(2))
        rows.append([method, fast, slow, slow / fast, float(normalize(a[0].ravel()) @ normalize(b[0].ravel()))])
    common.table(["Saliency", "GPU s", "CPU s", "Ratio", "Cosine between the maps"], *rows)
    module = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 5, 4), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(392, 5)
    )
    own = OwnLab(Settings(), "own", module.cuda(), None, 32)
    runs = own.call(Lab.attack, "own", pictures(), ("scw", None, None, None, None, 0), job=Job())
    print(f"A module of one's own ran on {own.device}, and {sum(run['fooled'] for run in runs)} of {PHOTOS} fooled it")


def misleading_search() -> None:
    """Seeded SigLIP-B and DINOv2-B, pulled towards a random vector and away from the photo's own patches."""
    torch.manual_seed(0)
    weights = transformers.SiglipModel(transformers.SiglipConfig()).vision_model.state_dict()
    networks = (
        vit.SiglipImage(weights),
        vit.Dinov2(transformers.Dinov2Model(transformers.Dinov2Config(image_size=518)).state_dict()),
    )
    networks = [network.eval().requires_grad_(False) for network in networks]
    pixels, random, rows = skimage.data.chelsea(), np.random.default_rng(0), []
    whitening = Whitening(np.zeros(768, np.float32), np.eye(768, dtype=np.float32))

    def seen(pixels: np.ndarray) -> np.ndarray:
        return normalize(
            networks[0].cpu()(torch.tensor(inputs.for_siglip(Image.fromarray(pixels)))[None])[0, :1].numpy()
        )

    tokens = networks[1](torch.tensor(inputs.for_dinov2(Image.fromarray(pixels)))[None])[0, 1:, :192]
    pull = Pull(normalize(random.normal(size=(1, 768))), seen(pixels))
    aims = [Aim(models.SIGLIP, whitening, pull), Aim(models.DINOV2_BASE, patches=tokens.sign().numpy())]
    for device in ("cuda", "cuda", "cpu"):
        moved = [network.to(device) for network in networks]
        seconds, (files, psnr, *_) = timed(functools.partial(mislead, moved, aims, pixels, None, None, 40, device))
        rows.append(
            [device, seconds, psnr, float(seen(np.asarray(Image.open(io.BytesIO(files[1]))))[0] @ pull.away[0])]
        )
    common.table(["Attack on search, 40 steps", "Seconds", "PSNR", "Cosine with the original, on the CPU"], *rows[1:])


def short_of_memory(gpu: Lab, name: str) -> None:
    for megabytes in (700, 60):
        gpu.move_to("cuda")
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(megabytes * 1e6 / torch.cuda.mem_get_info()[1])
        runs = gpu.attack(name, pictures(), ("fgsm", None, None, None, None, 0), job=Job())
        print(f"With {megabytes} MB, {sum(run['fooled'] for run in runs)} of {PHOTOS} were fooled, on {gpu.device}")


def main() -> None:
    common.parser(__doc__).parse_args()
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    gpu, cpu = Lab(Settings(device="cuda")), Lab(Settings(device="cpu"))
    with tempfile.TemporaryDirectory() as folder:
        seed_classifier(Path(folder))
        training(gpu, cpu)
        attacks(gpu, cpu, folder)
        saliency(gpu, cpu, folder)
        misleading_search()
        short_of_memory(gpu, folder)


if __name__ == "__main__":
    main()
