"""Matching two files, remembering their features so that a turned parameter costs only the geometry."""

import functools
import io
import threading
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from viewfold.arrays import Array
from viewfold.features.frames import Features, transform_frames
from viewfold.library import extraction, stages
from viewfold.library.decoders import Picture, naming
from viewfold.library.insights import Match
from viewfold.library.search.describer import Describer
from viewfold.matching import pair
from viewfold.matching.correspondences import Correspondences, by_descriptor
from viewfold.photos import decode
from viewfold.progress import Job, Progress
from viewfold.tuning import MatchTuning

_PIXELS = 1_000_000
_DEEP = {"dsm": stages.DEEP_RESNET, "dsm-vgg": stages.DEEP_VGG}
_Version = tuple[Path, int, int]


class Matcher:
    def __init__(self, describer: Describer) -> None:
        self._describer, self._job, self._lock = describer, Job(), threading.Lock()
        self._picture = functools.lru_cache(4)(self._decode)
        self._sift = functools.lru_cache(2)(self._find_sift)
        self._tentative = functools.lru_cache(8)(self._find_tentative)
        self._tensors = functools.lru_cache(4)(self._run_network)

    def match(self, a: Path, b: Path, method: str, tuning: MatchTuning, job: Job) -> Match:
        with self._lock:
            job.check()
            self._job, versions, synthesised = job, (_version(a), _version(b)), False
            sizes = [(picture.full_width, picture.full_height) for picture in map(self._picture, versions)]
            if method in _DEEP:
                first, second = (
                    extraction.deep_features(self._tensors(version, method), _DEEP[method], query=query)
                    for version, query in zip(versions, (True, False), strict=True)
                )
                outcome = pair.by_channels(first, second, extraction.DEEP_CELL)
            else:
                first, second, synthesised = self._sift(*versions)
                outcome = pair.by_geometry(first, second, self._tentative(*versions, tuning.ratio), method, tuning)
        to_a, to_b = (
            np.diag([*np.divide(size, found.size), 1]) for size, found in zip(sizes, (first, second), strict=True)
        )
        homography, pairs, pyramid = (
            to_b @ outcome.alignment.homography @ np.linalg.inv(to_a),
            outcome.pairs,
            outcome.pyramid,
        )
        return Match(
            method=method,
            homography=None
            if outcome.objection
            else homography / np.copysign(max(abs(homography[2, 2]), 1e-12), homography[2, 2]),
            objection=outcome.objection,
            sizes=(sizes[0], sizes[1]),
            features=(len(first), len(second)),
            frames=(transform_frames(to_a, pairs.a), transform_frames(to_b, pairs.b)),
            words=pairs.words,
            scores=pairs.weights,
            strengths=pyramid.strengths if pyramid else outcome.kept.astype(np.float32),
            kept=outcome.kept,
            votes=pyramid.votes if pyramid else None,
            seconds=outcome.seconds,
            synthesised=synthesised,
        )

    def activation(self, path: Path, method: str, channel: int, job: Job) -> Array:
        with self._lock:
            self._job = job
            return self._tensors(_version(path), method)[0][:, :, channel].astype(np.float32)

    def figure(self, a: Path, b: Path, match: Match, _: Job) -> bytes:
        """The two photos side by side, with a line for each match, as a PNG."""
        images = [_image(self._picture(_version(path))) for path in (a, b)]
        height = min(900, max(image.height for image in images))
        images = [ImageOps.contain(image, (2 * height, height)) for image in images]
        lefts = [0, images[0].width + 12]
        sheet = Image.new("RGB", (lefts[1] + images[1].width, height), "white")
        ends = []
        for image, left, frames, size in zip(images, lefts, match.frames, match.sizes, strict=True):
            sheet.paste(image, (left, 0))
            ends.append(frames[:, :, 2] * np.divide(image.size, size) + (left, 0))
        lines, pen, colours = np.hstack(ends), ImageDraw.Draw(sheet, "RGBA"), match.colours()
        drawn = np.flatnonzero(match.kept & (match.homography is not None))
        for number in drawn[:: 1 + len(drawn) // 400]:
            pen.line(lines[number].tolist(), (*colours[number].tolist(), 200))
        sheet.save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def _decode(self, version: _Version) -> Picture:
        with naming(version[0]):
            return self._describer.decoders.picture(str(version[0]), _PIXELS)

    def _find_sift(self, *versions: _Version) -> tuple[Features, Features, bool]:
        def check() -> None:
            self._job.check()
            self._job.report(Progress("Trying the photos from other angles", lane="match"))

        first, second = (np.asarray(decode.resize(_image(self._picture(v)).convert("L"), _PIXELS)) for v in versions)
        return pair.sift_features(first, second, check)

    def _find_tentative(self, a: _Version, b: _Version, ratio: float) -> Correspondences:
        return by_descriptor(*self._sift(a, b)[:2], ratio=ratio, mutual=False)

    def _run_network(self, version: _Version, method: str) -> list[Array]:
        network = stages.NETWORK_OF[_DEEP[method]]
        with naming(version[0]):
            fed = self._describer.decoders.prepare(str(version[0]), [_DEEP[method]]).inputs[network]
        return list(map(self._describer.runner(network, self._job), fed))


def _version(path: Path) -> _Version:
    with naming(path):
        status = path.stat()
    return path, status.st_size, status.st_mtime_ns


def _image(picture: Picture) -> Image.Image:
    return Image.frombytes("RGB", (picture.width, picture.height), picture.rgb)
