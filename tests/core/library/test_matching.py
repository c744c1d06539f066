import itertools
import json
import random
import re
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from samples import SHIPPED, command, sample, tiled, write
from systems import NO_SUCH_FILE
from viewfold import CancelledError, Example, Job, Library, MatchTuning, ViewfoldError
from viewfold.features.frames import project

LEFT, RIGHT = SHIPPED / "motorcycle_left.png", SHIPPED / "motorcycle_right.png"


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    with Library(tmp_path_factory.mktemp("matcher")) as library:
        yield library


def warped(image, homography, size):
    inverse = np.linalg.inv(homography)
    large = image.transform(
        tuple(3 * side for side in size),
        Image.Transform.PERSPECTIVE,
        (inverse @ np.diag([1 / 3, 1 / 3, 1]) / inverse[2, 2]).ravel()[:8],
        Image.Resampling.BICUBIC,
    )
    return large.reduce(3)


def error(found, truth, size):
    grid = np.array(list(itertools.product((0.2, 0.5, 0.8), repeat=2))) * size
    return np.median(np.linalg.norm(project(np.array(found), grid) - project(truth, grid), axis=1))


@pytest.mark.parametrize("method", ["hpm", "fsm"])
def test_the_homography_is_in_upright_full_size_pixels(matcher, tmp_path, method):
    large, truth = sample("coffee").resize((3000, 2000)), np.array([[0.15, 0.05, 20], [-0.04, 0.16, 130], [2e-5, 0, 1]])
    a = write(tmp_path / "a.jpg", large.rotate(90, expand=True), orientation=6)
    found = matcher.match(a, write(tmp_path / "b.png", warped(large, truth, (600, 500))), method=method)
    assert error(found.homography, truth, large.size) < 1
    lines = np.array(found.lines())
    assert np.median(np.linalg.norm(project(truth, lines[:, :2]) - lines[:, 2:4], axis=1)) < 1


@pytest.mark.parametrize("swapped", [False, True])
def test_a_steep_view_is_matched(matcher, tmp_path, swapped):
    image, truth = sample("astronaut"), np.array([[0.22, 0.1, 20], [-0.35, 1.1, 200], [0, 0, 1]])
    paths = write(tmp_path / "a.png", image), write(tmp_path / "b.png", warped(image, truth, (220, 780)))
    found = matcher.match(*paths[:: -1 if swapped else 1])
    assert error(np.linalg.inv(found.homography) if swapped else found.homography, truth, image.size) < 2


def from_two_sides():
    """Each is squeezed eight times, one across and one down, so that they differ by a tilt of 64."""
    image, first, second = (
        sample("astronaut"),
        np.diag([1 / 8, 1, 1]),
        np.array([[1, 0.2, 0], [0, 1 / 8, 0], [0, 0, 1]]),
    )
    return warped(image, first, (64, 512)), warped(image, second, (620, 64)), second @ np.linalg.inv(first)


def test_both_photos_are_tilted_when_need_be_and_each_step_is_reported(matcher, tmp_path):
    (a, b, truth), steps = from_two_sides(), []
    found = matcher.match(a, b, job=Job(steps.append))
    assert "tilt" in found.rectified_by
    assert error(found.homography, truth, a.size) < 2
    assert found.judged_by(truth).right[found.kept].mean() > 0.8
    assert [step.done for step in steps if step.total] == sorted(step.done for step in steps if step.total) != []
    matcher.match(LEFT, RIGHT, job=Job((easy := []).append))
    assert not any(step.total for step in easy)


def test_a_match_can_be_cancelled_between_its_steps(matcher):
    job = Job(lambda step: job.cancelled.set() if step.total else None)
    with pytest.raises(CancelledError):
        matcher.match(sample("coffee").rotate(1), sample("rocket"), job=job)


@pytest.mark.parametrize("method", ["auto", "fsm", "patches", "dsm"])
def test_swapping_the_photos_changes_no_verdict(matcher, method):
    for pair in (LEFT, RIGHT), from_two_sides()[:2], (sample("coffee"), sample("chelsea")):
        one, other = matcher.match(*pair, method=method), matcher.match(*pair[::-1], method=method)
        assert (one.rejection_reason, one.method) == (other.rejection_reason, other.method)
        np.testing.assert_allclose(one.frames[0], other.frames[1], atol=1e-2)
        assert (one.homography is None) == (other.homography is None)
        if one.homography is not None:
            assert error(one.homography @ other.homography, np.eye(3), one.sizes[1]) < 1e-3
    assert re.search(r"only \d+ \w+ agrees?, and \d+ are needed", one.rejection_reason)


def test_depth_gives_epipolar_geometry_and_a_plane_does_not(matcher):
    found = matcher.match(LEFT, RIGHT)
    line = found.fundamental @ [300, 200, 1]
    assert abs((line[0] * 250 + line[2]) / -line[1] - 200) < 1  # The pair is rectified.
    assert np.median(found.epipolar_errors()[found.kept]) < 0.5
    np.testing.assert_allclose(matcher.match(RIGHT, LEFT).fundamental, found.fundamental.T, atol=1e-9)
    assert matcher.match(sample("coffee"), sample("coffee").rotate(20, Image.Resampling.BICUBIC)).fundamental is None


def test_patches_match_what_has_lost_its_corners(matcher):
    day = sample("rocket")
    night = ImageOps.invert(day.convert("L")).crop((60, 20, 640, 427))
    assert not matcher.match(day, night, method="hpm").matched
    found = matcher.match(day, night)
    assert (found.method, found.matched) == ("patches", True)
    assert error(found.homography, np.array([[1, 0, -60], [0, 1, -20], [0, 0, 1]]), day.size) < found.tolerance / 2


def test_a_box_is_matched_alone_and_answered_in_whole_pixels(matcher):
    scene = sample("astronaut")
    scene.paste(sample("chelsea").reduce(2), (20, 200))
    both = Image.new("RGB", (1100, 512))
    both.paste(sample("astronaut"), (0, 0))
    both.paste(sample("chelsea"), (645, 50))
    assert matcher.match(both, scene).homography[0, 0] == pytest.approx(1, abs=0.01)
    found = matcher.match(Example(both, (645, 50, 1096, 350)), scene)
    np.testing.assert_allclose(project(found.homography, np.array([[845, 150]])), [[120, 250]], atol=1)


def test_what_hpm_keeps_follows_its_strengths(matcher):
    kept = {}
    for decay in (0, 0.5, 4):
        found = matcher.match(LEFT, RIGHT, tuning=MatchTuning(decay=decay))
        assert found.strengths[found.kept].min(initial=np.inf) > found.strengths[~found.kept].max()
        kept[decay] = found.kept.sum()
    assert kept[0] > kept[0.5] != kept[4]  # With λ at 0 all are equally strong.


def test_hpm_keeps_the_depths_that_fsm_drops(matcher):
    spreads = {}
    for method in ("hpm", "fsm"):
        lines = np.array(matcher.match(LEFT, RIGHT, method=method).lines())
        assert np.mean(np.abs(lines[:, 1] - lines[:, 3]) < 2) > 0.85  # The pair is rectified.
        spreads[method] = len(lines)
    assert spreads["hpm"] > 1.5 * spreads["fsm"]
    assert len(matcher.match(LEFT, RIGHT, tuning=MatchTuning(ratio=0.5)).kept) < spreads["hpm"]


def stamped(name, where):
    image = sample(name).resize((640, 480))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(30)
    pen.rectangle((*where, where[0] + 230, where[1] + 80), "white")
    pen.multiline_text((where[0] + 8, where[1] + 4), "Quick & Zany 47\nphotography Ltd", "black", font)
    return image


def framed(name):
    border = sample("gravel").resize((640, 480))
    border.paste(sample(name).resize((520, 360)), (60, 60))
    return border


def page(seed):
    words = "the of and which there photograph because little should between under people never again".split()  # noqa: SIM905
    image, chance = Image.new("RGB", (640, 480), "white"), random.Random(seed)
    text = "\n".join(" ".join(chance.choices(words, k=12)) for _ in range(20))
    ImageDraw.Draw(image).multiline_text((8, 8), text, "black", ImageFont.load_default(19))
    return image.rotate(3 * seed, Image.Resampling.BICUBIC, fillcolor="white")


UNRELATED = {
    "watermark": lambda: (stamped("chelsea", (400, 390)), stamped("coffee", (400, 390))),
    "central watermark": lambda: (stamped("rocket", (200, 200)), stamped("coffee", (220, 180))),
    "tiled watermark": lambda: (tiled("moon"), tiled("clock_motion")),
    "border": lambda: (framed("chelsea"), framed("coffee")),
    "text": lambda: (page(0), page(1)),
    "blank": lambda: (Image.new("RGB", (300, 200), "grey"),) * 2,
    "tiny": lambda: (Image.new("RGB", (1, 1)), sample("coffee")),
    "different": lambda: (sample("astronaut"), sample("brick")),
}


@pytest.mark.parametrize("case", UNRELATED)
def test_what_proves_nothing_is_no_match(matcher, tmp_path, case):
    a, b = (write(tmp_path / f"{number}.png", image) for number, image in enumerate(UNRELATED[case]()))
    found = matcher.match(a, b)
    assert (found.homography, found.lines()) == (None, [])
    assert found.rejection_reason


def test_search_verifies_the_same_picture_and_never_a_shared_overlay(library, root, tmp_path):
    queries = {}
    for case, make in UNRELATED.items():
        query, other = make()
        queries[case] = write(tmp_path / f"{case}.jpg", query)
        write(root / f"{case}.png", other)
    write(root / "true.jpg", ImageOps.crop(stamped("chelsea", (400, 390)), 30))
    library.index(root)
    verified = {
        case: {hit.photo.path.stem for hit in library.search(path) if hit.verified} for case, path in queries.items()
    }
    same = {"watermark": {"true"}, "border": {"true"}}
    assert verified == {case: same.get(case, set()) for case in UNRELATED}


def test_the_outline_is_found_without_the_originals(library, root, tmp_path):
    scene = sample("rocket").resize((1600, 1100))
    scene.paste(sample("astronaut").rotate(90), (900, 300))
    write(root / "scene.jpg", scene)
    write(root / "cat.jpg", sample("chelsea"))
    library.index(root)
    shutil.rmtree(root)
    found, other = library.search(SHIPPED / "astronaut.png", box=(0, 0, 400, 512))
    np.testing.assert_allclose(found.outline, [(900, 812), (900, 412), (1412, 412), (1412, 812)], atol=12)
    assert (found.photo.name, other.verified) == ("scene.jpg", False)
    assert not any(hit.verified for hit in library.search(SHIPPED / "astronaut.png", refine=False))


def test_first_results_for_a_new_picture_are_the_same_after_it_was_refined(indexed, real_photos):
    stored = real_photos / "garage/motorcycle_left.jpg"

    def first(**query):
        return [(hit.photo.name, hit.score) for hit in indexed.search(stored, refine=False, **query)]

    before = first(box=(100, 100, 600, 450))
    indexed.search(stored, box=(100, 100, 600, 450))
    assert first(box=(100, 100, 600, 450)) == before
    assert {name for name, _ in before[:2]} == {"motorcycle_left.jpg", "motorcycle_right.jpg"}


def test_first_results_include_photos_that_only_the_quick_stage_has_reached(library, root):
    library.index(write(root / "full/cat.jpg", sample("chelsea")).parent)
    library.index(write(root / "quick/astronaut.jpg", sample("astronaut")).parent, until="quick")
    found = library.search(SHIPPED / "astronaut.png", refine=False)
    assert [hit.photo.name for hit in found] == ["astronaut.jpg", "cat.jpg"]


def test_dsm_aligns_two_views_and_shows_a_channel(matcher, tmp_path):
    image, truth = sample("astronaut"), np.array([[1.2, 0, -60], [0, 1.2, -30], [0, 0, 1]])
    a, b = write(tmp_path / "a.png", image), write(tmp_path / "b.png", warped(image, truth, (512, 512)))
    found = matcher.match(a, b, method="dsm")
    assert error(found.homography, truth, image.size) < 1
    channel, (x, y) = found.words[found.kept][0], found.frames[0][found.kept][0, :, 2] / 512
    heat = matcher.activation(a, int(channel))
    assert heat[int(y * heat.shape[0]), int(x * heat.shape[1])] > heat.mean()
    assert matcher.match(a, SHIPPED / "coffee.png", method="dsm").homography is None
    assert matcher.match(*UNRELATED["central watermark"](), method="dsm").homography is None


def test_the_command_draws_a_figure_but_never_over_a_photo(tmp_path):
    a = shutil.copy(LEFT, tmp_path / "a.png")
    [line], _ = command(tmp_path / "library", "match", a, RIGHT, "--out", tmp_path / "figure.png")
    assert (np.shape(line["homography"]), len(line["matches"][0])) == ((3, 3), 5)
    assert Image.open(tmp_path / "figure.png").size == (2 * 741 + 12, 500)
    assert "one of the two photos" in command(tmp_path / "library", "match", a, RIGHT, "--out", a, status=1)[1]


def test_bad_input_is_named(matcher, tmp_path):
    with pytest.raises(ViewfoldError, match=f"no.jpg: {NO_SUCH_FILE}"):
        matcher.match(LEFT, tmp_path / "no.jpg")
    with pytest.raises(ViewfoldError, match="levels must be from 2 to 8"):
        MatchTuning(levels=40)


def test_the_steepest_reference_pair(matcher, reference_photos):
    pair = next(p for p in json.loads((reference_photos / "truth.json").read_text())["pairs"] if "graf6" in p["b"])
    found = matcher.match(reference_photos / pair["a"], reference_photos / pair["b"])
    assert error(found.homography, np.array(pair["homography"]), (800, 640)) < 5


@pytest.mark.parametrize("scene", ["bonhall", "boxesandbooks", "elderhallb"])
def test_hpm_keeps_other_surfaces_of_the_reference_scenes(matcher, reference_photos, scene):
    paths = [reference_photos / "pairs" / f"{scene}{side}.jpg" for side in "AB"]
    relaxed, plane = (matcher.match(*paths, method=method) for method in ("hpm", "fsm"))
    lines = np.array(relaxed.lines(), np.float32)
    _, rigid = cv2.findFundamentalMat(lines[:, :2].copy(), lines[:, 2:4].copy(), cv2.USAC_MAGSAC, 2.0)
    elsewhere = np.linalg.norm(project(plane.homography, lines[:, :2]) - lines[:, 2:4], axis=1) > 6
    assert (elsewhere & (rigid[:, 0] > 0)).sum() > 0.3 * plane.kept.sum()
