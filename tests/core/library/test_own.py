import io
import os
import re
import shutil
import zipfile

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from samples import AWKWARD, SHIPPED, command, exif, sample, write
from viewfold import Attack, Library, ViewfoldError
from viewfold.features.frames import project

TRUTH = np.array([[0.9, 0.2, -10], [-0.2, 0.9, 80], [0, 0, 1]])


def colours(pixels):
    return np.sqrt(np.histogramdd(pixels.reshape(-1, 3), 4, [(0, 256)] * 3)[0])


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder, image = tmp_path_factory.mktemp("pair"), sample("astronaut")
    moved = image.transform(
        (512, 480), Image.Transform.AFFINE, np.linalg.inv(TRUTH).ravel()[:6], Image.Resampling.BICUBIC
    )
    return write(folder / "a.png", image), write(folder / "b.png", moved)


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    with Library(tmp_path_factory.mktemp("matcher")) as library:
        yield library


@pytest.fixture(scope="module")
def lines():
    """Two hundred right, and then a hundred wrong."""
    random = np.random.default_rng(0)
    here = random.uniform(100, 400, (300, 2))
    return np.hstack([here, np.vstack([project(TRUTH, here[:200]), random.uniform(0, 480, (100, 2))])])


def test_every_form_of_matches_is_judged_and_filtered(matcher, pair, lines):
    (k0, d0), (k1, d1) = (cv2.ORB.create(600).detectAndCompute(cv2.imread(path, 0), None) for path in pair)
    points, order = {"keypoints0": lines[:, :2], "keypoints1": lines[::-1, 2:]}, np.arange(300)[::-1]
    forms = {
        "rows": lines,
        "hloc": points | {"matches0": order[None], "matching_scores0": np.ones(300)},
        "tensors": {key: torch.tensor(value.copy())[None] for key, value in points.items()}
        | {"matches": np.c_[order[::-1], order]},
        "floats": points | {"descriptors0": np.eye(300), "descriptors1": np.eye(300)[::-1]},
        "bits": {"keypoints0": k0, "keypoints1": k1, "descriptors0": d0, "descriptors1": d1},
        "opencv": {"keypoints0": k0, "keypoints1": k1, "matches": cv2.BFMatcher(cv2.NORM_HAMMING).match(d0, d1)},
    }
    for name, form in forms.items():
        every, relaxed, plane = (
            matcher.match(*pair, matches=form, method=m, truth=TRUTH) for m in ("auto", "hpm", "fsm")
        )
        assert every.kept.all(), name
        assert every.right.mean() < relaxed.right[relaxed.kept].mean() <= plane.right[plane.kept].mean(), name
        assert relaxed.kept[relaxed.right].mean() > 0.6, name
        assert plane.homography_error < 1, name
    assert matcher.match(*pair, matches=lines, truth=TRUTH).right.tolist() == [True] * 200 + [False] * 100


def test_added_matches_and_truth_serve_either_order_follow_a_move_and_can_be_removed(library, pair, lines, tmp_path):
    assert library.add_matches("mine", *pair, lines) == "own:mine"
    library.add_homography(*pair, TRUTH)
    a, b = shutil.copy(pair[0], tmp_path / "moved.png"), pair[1]
    assert {"own:mine", "own:mine+hpm", "own:mine+fsm", "hpm"} <= library.match_methods(b, a).keys()
    assert "own:mine" not in library.match_methods(a, a)
    back = library.match(b, a, method="own:mine+fsm")
    assert (back.right[back.kept].sum(), back.homography_error < 0.01) == (200, True)
    assert library.match(a, b).right.any()
    assert [(item.kind, item.name) for item in library.own()] == [("homography", "truth"), ("matches", "own:mine")]
    library.remove_own("mine")
    with pytest.raises(ViewfoldError, match="No matches called own:mine"):
        library.match(a, b, method="own:mine")


def test_bad_arrays_get_one_line_and_are_not_kept(matcher, pair, lines):
    def changed(row, column, value):
        copy = lines.copy()
        copy[row, column] = value
        return copy

    points = {"keypoints0": lines[:, :2], "keypoints1": lines[:, 2:]}
    for form, words in (
        (lines[:, :3], r"shape \(n, 4\) or \(n, 5\), not \(300, 3\)"),
        (changed(3, 0, np.nan), "no NaN"),
        (changed(3, 3, 500), ",500 of keypoints1 lies outside the 512 by 480 photo"),
        ([[1, 2], [3]], "array of numbers"),
        ({"points": lines}, "Expected matches, or keypoints0 and keypoints1, not points"),
        (points | {"matches": [[0, 300]]}, "rows of the keypoints"),
        (points | {"keypoints1": lines[1:, 2:]}, "300 and 299 keypoints need matches"),
        (points | {"descriptors0": np.ones((300, 8)), "descriptors1": np.ones((300, 9))}, "not 8 and 9"),
        (points | {"keypoints0": np.c_[lines[:, :2], np.zeros((300, 2))]}, "size above zero"),
        (np.ones((200_001, 4)), "At most 200,000"),
    ):
        with pytest.raises(ViewfoldError, match=words) as raised:
            matcher.add_matches("bad", *pair, form)
        assert "\n" not in str(raised.value)
    for call, words in (
        (lambda: matcher.add_homography(*pair, np.ones((3, 3))), "singular"),
        (lambda: matcher.add_saliency("bad", pair[0], np.ones((3, 4, 5))), r"\(n, n\), not \(3, 4, 5\)"),
        (lambda: matcher.add_vectors("bad", {"paths": pair, "vectors": np.ones((3, 4))}), r"\(2, n\), not \(3, 4\)"),
        (lambda: matcher.add_matches("../bad", *pair, lines), "A name is"),
        (lambda: matcher.match(np.zeros((3, 64, 64)), pair[0]), r"not float64 in \(3, 64, 64\)"),
        (lambda: matcher.match(np.full((9, 9), np.nan), pair[0]), "runs from 0 to 1, not NaN"),
        (lambda: matcher.match(7, pair[0]), "A photo is a path"),
    ):
        with pytest.raises(ViewfoldError, match=words):
            call()
    assert matcher.own() == []
    assert not matcher.match(*pair, matches=np.zeros((0, 4))).matched


def test_no_file_runs_code_or_fills_the_memory(matcher, pair, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "objects.npz", matches=np.array([Trap()]))
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12, 4)}
    )
    with zipfile.ZipFile(tmp_path / "vast.npz", "w") as archive:
        archive.writestr("matches.npy", header.getvalue())
    (tmp_path / "cut.npz").write_bytes((tmp_path / "objects.npz").read_bytes()[:60])
    (tmp_path / "words.txt").write_text("xa ya")
    for name in ("objects.npz", "vast.npz", "cut.npz", "words.txt", "missing.npy"):
        with pytest.raises(ViewfoldError, match=f"^Cannot read .*{name}.*$"):
            matcher.match(*pair, matches=tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_the_commands_take_files(pair, lines, tmp_path):
    library = tmp_path / "library"
    np.savez(tmp_path / "mine.npz", keypoints0=lines[:, :2], keypoints1=lines[:, 2:])
    (tmp_path / "H.txt").write_text("\r\n".join(", ".join(map(str, row)) for row in TRUTH), "utf-8-sig")
    [line], _ = command(library, "match", *pair, "--matches", tmp_path / "mine.npz", "--truth", tmp_path / "H.txt")
    assert (len(line["matches"]), sum(line["right"]), line["homography_error"] < 0.01) == (300, 200, True)
    assert command(library, "own", "matches", "mine", *pair, tmp_path / "mine.npz")[0] == [{"method": "own:mine"}]
    assert len(command(library, "match", *pair, "--method", "own:mine+fsm")[0][0]["matches"]) == 200
    assert command(library, "own", "list")[0] == [
        {"kind": "matches", "name": "own:mine", "photos": list(map(str, pair))}
    ]


def test_stored_vectors_search_explain_and_outlast_derived_data(indexed, real_photos, tmp_path):
    left, right, cat = (
        real_photos / f"{n}.jpg" for n in ("garage/motorcycle_left", "garage/motorcycle_right", "other/chelsea")
    )
    np.savez(
        tmp_path / "v.npz",
        paths=[os.path.relpath(p, tmp_path) for p in (left, right, cat)],
        vectors=[[9e6, 0], [0, 1], [4, 3]],
    )
    command(indexed.folder, "own", "vectors", "mine", tmp_path / "v.npz")
    assert "own:mine" in indexed.search_methods()
    [line], errors = command(indexed.folder, "search", left, "--method", "own:mine")
    assert [round(hit["score"], 2) for hit in line["results"]] == [1, 0.8, 0]
    assert "7 photos are not indexed" in errors
    why = indexed.why(left, right, method="own:mine")
    assert (why.rank, why.signals[0].name, why.verdict.endswith("The default ranking has it at #2.")) == (
        3,
        "own:mine",
        True,
    )
    with pytest.raises(ViewfoldError, match="no stored vector for a box"):
        indexed.search(left, box=(0, 0, 99, 99), method="own:mine")
    indexed.add_vectors("mine", {"paths": [left, right], "vectors": np.eye(2)[[0, 0]]})
    assert [hit.score for hit in indexed.search(left, method="own:mine")] == [1, 1]
    indexed.search(left, method=indexed.add_encoder("colours", colours))
    indexed.close()
    with Library(indexed.folder) as other:
        assert other.search(left, method="own:colours")[1].photo.path == right
    for file in (indexed.folder / "derived").glob("encoding-*"):
        file.unlink()
    with Library(indexed.folder) as other:
        assert len(other.search(left, method="own:mine")) == 2


def test_an_evaluation_is_kept_query_by_query(library, root):
    names = {"a/1": "motorcycle_left", "a/2": "motorcycle_right", "b/1": "coffee", "b/2": "chelsea"}
    paths = [write(root / f"{name}.jpg", sample(source).reduce(3)) for name, source in names.items()]
    good = library.add_vectors("good", {"paths": paths, "vectors": [[1, 0], [1, 0.1], [0, 1], [0.1, 1]]})
    poor = library.add_vectors("poor", {"paths": paths, "vectors": [[1, 0], [1, 0.1], [0, 1], [1, 0.5]]})
    library.evaluate(root, [good, poor])
    assert [(run.folder, list(run.scores)) for run in library.evaluation_runs()] == [(root, [good, poor])]
    worst, *others = library.judged_queries(root, [good, poor])
    assert (worst.example.image, worst.average_precisions) == (paths[3], {good: 100, poor: pytest.approx(100 / 6)})
    assert worst.answers[poor].marks == {str(paths[1]): False, str(paths[0]): False, str(paths[2]): True}
    assert [query.difference for query in others] == [0, 0, 0]
    with pytest.raises(ViewfoldError, match="has not been evaluated with auto"):
        library.judged_queries(root, ["auto"])
    library.add_vectors("poor", {"paths": paths[:3], "vectors": np.eye(3)})
    with pytest.raises(ViewfoldError, match="no vector for 1 of the benchmark's 4 photos"):
        library.evaluate(root, [poor])


def test_a_module_is_attacked_and_explained_as_it_now_is_and_left_as_it_was(library):
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 8, 5, 2), torch.nn.BatchNorm2d(8), torch.nn.ReLU(True), torch.nn.AdaptiveAvgPool2d(2)
    module, cat = torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(32, 3)), sample("chelsea")
    name = library.add_classifier("tiny", module, ["one", "two", "three"], side=32)
    with torch.no_grad():
        (run,) = library.attack(cat, Attack("cw", classifier=name))
        assert (module.training, module[2].inplace, module[0].weight.grad) == (True, True, None)
        pixels = torch.tensor(np.array([Image.open(run.original), Image.open(run.adversarial)])).permute(0, 3, 1, 2)
        before, after = module.eval()(pixels / 255).argmax(1)
        assert before != after
        module[-1].bias[after] += 5
    assert library.attack(cat, Attack("cw", classifier=name, steps=1))[0].before[0][0] == run.after[0][0]
    maps = {m: library.saliency(cat, "class", method=m, classifier=name) for m in ("grad-cam", "guided", "integrated")}
    assert [found.map.shape for found in maps.values()] == [(2, 2), (32, 32), (32, 32)]
    own = library.saliency(cat, method=library.add_saliency("guided", cat, maps["guided"]))
    assert (library.own_maps(cat), own.correlation(maps["guided"])) == (["own:guided"], pytest.approx(1))
    with Library(library.folder) as other:
        assert other.attack(other.attack_runs()[-1].image, run.attack)[0].l2 == run.l2
        with pytest.raises(ViewfoldError, match="only the program that gave it"):
            other.attack(cat, Attack("bp", classifier=name))
    with pytest.raises(ViewfoldError, match=r"must give \(2, 2\) logits for two pictures, not \(2, 3\)"):
        library.add_classifier("tiny", module, ["one", "two"], side=32)


def test_pictures_in_memory_give_what_their_files_do(indexed, real_photos, tmp_path):
    file = SHIPPED / "motorcycle_left.png"
    image, expected = Image.open(file), [(hit.photo, hit.score) for hit in indexed.search(file)]
    image.rotate(90, expand=True).save(tmp_path / "sideways.png", exif=exif(orientation=6))
    pixels = np.asarray(image)
    for given in (image, pixels, pixels / 255, pixels.astype(np.uint16) * 257, [pixels]):
        assert [(hit.photo, hit.score) for hit in indexed.search(given)] == expected
    assert indexed.picture(Image.open(tmp_path / "sideways.png")) == indexed.picture(file)
    assert indexed.search(pixels, box=np.array([280, 150, 690, 450]))[0].verified
    assert indexed.why(pixels, real_photos / "garage/motorcycle_right.jpg").rank == 2
    assert indexed.why(file, real_photos / "garage/motorcycle_right.jpg").rank == 2
    assert indexed.diffusion(str(file)).photos
    assert indexed.suggest("bike", examples=[pixels], top=1).best[0].photo.name.startswith("motorcycle")
    with pytest.raises(ViewfoldError, match="needs a path"):
        indexed.why(file, pixels)
    np.testing.assert_array_equal(indexed.saliency(pixels, "feature").map, indexed.saliency(file, "feature").map)
    assert indexed.similarities(np.stack([pixels, pixels]), "dinov2").shape == (2, 2)
    assert indexed.locate(image) is None
    assert indexed.picture(pixels[..., 0]).full_width == 741


def test_results_display_themselves_after_the_library_is_closed_and_names_stay_text(
    indexed, tmp_path, small_classifier
):
    photo = write(tmp_path / AWKWARD, sample("motorcycle_left"))
    shown = {
        10: indexed.search(photo),
        1: indexed.match(photo, SHIPPED / "motorcycle_right.png"),
        2: indexed.saliency(photo, "feature"),
        3: indexed.attack(photo, Attack("fgsm", classifier=small_classifier)),
    }
    indexed.close()
    for pictures, result in shown.items():
        page = result._repr_html_()
        assert len(re.findall(r"base64,/9j/[\w+/=]{500}", page)) == pictures
        assert ("<script" in page, "<img src=x" in page, "$" in page, len(repr(result)) < 200) == (
            False,
            False,
            False,
            True,
        )
    assert repr(shown[10][:2]) == "<Results: 2 hits, 2 sure, first motorcycle_left.jpg>"
