import numpy as np
import pytest

import samples
from viewfold import Scope, ViewfoldError
from viewfold.library.encodings.results import TOYS
from viewfold.library.search.encoding_names import KERNELS, SHALLOW


def colours(pixels):
    return np.sqrt(np.histogramdd(pixels.reshape(-1, 3), 4, [(0, 256)] * 3)[0])


def test_every_encoding_searches_learns_and_lays_out(indexed, real_photos, small_classifier, tmp_path):
    left, right = (real_photos / f"garage/motorcycle_{side}.jpg" for side in ("left", "right"))
    outside = samples.write(tmp_path / "outside.jpg", samples.sample("coffee").reduce(2))
    assert not list(indexed.folder.glob("derived/encoding-*"))
    added = f"hf:{small_classifier}", indexed.add_encoder("colours", colours)
    for name in (*SHALLOW, *(f"dense-bow+{kernel}" for kernel in KERNELS[1:]), "dinov2", *added):
        assert [hit.photo.path for hit in indexed.search(left, method=name, top=2)] == [left, right], name
    for name in ("fisher", "dense-bow+chi2", "dinov2", added[1], "hf:microsoft/resnet-50"):
        assert indexed.suggest("new", examples=[outside], encoding=name).best[0].photo.name == "coffee.jpg", name
    for name in ("fisher", "dense-bow+chi2", "dinov2", *added):
        assert indexed.search(outside, method=name)[0].photo.name == "coffee.jpg", name
        assert indexed.atlas(encoding=name).positions.shape == (10, 2)
        photos, vectors = indexed.vectors(name, Scope(folders=(left.parent,)))
        assert vectors @ vectors.T == pytest.approx(indexed.similarities(photos, name), abs=0.01), name
    assert [indexed.encoding_size(name) for name in ("vlad", "own:colours")] == [8192, 128]

    lines, _ = samples.command(indexed.folder, "encode", "vlad", "--out", tmp_path / "v.npy")
    photos, vectors = indexed.vectors("vlad")
    assert [line["path"] for line in lines] == [photo.location for photo in photos]
    assert np.load(tmp_path / "v.npy") == pytest.approx(vectors)

    word = np.bincount((anatomy := indexed.dissect(left)).words.ravel()).argmax()
    assert left in [each.photo.path for each in indexed.word_patches(int(word))]
    assert anatomy.bursts[1][0] < anatomy.bursts[0][0]


def test_bad_encodings_are_refused_and_store_nothing(indexed, tmp_path):
    lengths = iter(range(1, 99))
    for name, cause in [
        ("vlad+chi2", "must be one of"),
        ("own:unknown", "No photo here has vectors called own:unknown"),
        (f"hf:{tmp_path}", "holds no vision model"),
        (indexed.add_encoder("ragged", lambda _: np.ones(next(lengths))), "same number"),
        (indexed.add_encoder("nan", lambda _: [np.nan]), "finite"),
    ]:
        with pytest.raises(ViewfoldError, match=cause):
            indexed.vectors(name)
    assert indexed.vectors(indexed.add_encoder("ragged", colours))[1].shape == (10, 64)


def test_the_toys_show_what_the_thesis_says(library):
    from viewfold_app.views.encodings.toy import starting_points

    toys = {name: library.toy(name, starting_points(name)) for name in TOYS}
    assert 8 <= len(toys["egm"].centres) <= 10 < len(library.toy("egm", starting_points("egm"), 1).centres)
    errors = {name: float(toys[name].caption.split()[3]) for name in ("kmeans", "pq", "opq", "lopq")}
    assert errors["kmeans"] < errors["lopq"] < min(errors["opq"], errors["pq"])
    columns, rows = (starting_points("diffusion") * len(toys["diffusion"].field)).astype(int).T
    reached = toys["diffusion"].field[rows, columns]
    assert reached[60:80].min() > 0 == pytest.approx(reached[110:].max(), abs=1e-4)
