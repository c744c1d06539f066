import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist, pdist

from viewfold.discovery import geography
from viewfold.discovery.kvq import cover_points, gram, quantize
from viewfold.discovery.scene_maps import RADIUS, scene_map
from viewfold.features.frames import Features, similarity_frames


def haversine(a, b):
    (lat1, lon1), (lat2, lon2) = np.radians(a).T, np.radians(b).T
    h = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * geography.EARTH * np.arcsin(np.sqrt(h))


def test_a_chain_and_a_lone_point_by_hand():
    balls = gram(7, np.array([[0, 1], [1, 2], [2, 3], [3, 4], [4, 5]]))
    assert quantize(balls).tolist() == [1, 4, 6]
    assert quantize(balls, np.array([9, 0, 0, 8, 0, 0, 0]), apart=True).tolist() == [0, 3, 5, 6]
    assert quantize(gram(0, np.zeros((0, 2), int))).tolist() == []


@pytest.mark.parametrize("seed", range(10))
def test_the_cover_has_no_needless_centre_and_is_near_the_linear_programme(seed):
    points = np.random.default_rng(seed).random((120, 2))
    within = cdist(points, points) <= 0.15
    centres = quantize(gram(120, np.argwhere(np.triu(within, 1))))
    covers = within[centres].sum(0)
    assert covers.min() >= 1
    assert all((covers[within[centre]] == 1).any() for centre in centres)
    assert len(centres) <= 1.35 * linprog(np.ones(120), -within.astype(float), -np.ones(120)).fun


@pytest.mark.parametrize("middle", [(48.9, 2.3), (0, 180), (-16.5, -179.999), (90, 0), (-89.999, 77)])
@pytest.mark.parametrize("radius", [30, 700, 400_000])
def test_geo_clusters_are_a_cover_within_their_radius_anywhere(middle, radius):
    random = np.random.default_rng(radius)
    positions = geography.from_space(geography.to_space(middle) + random.normal(0, 2 * radius, (1500, 3)))
    cover = geography.geo_clusters(positions, radius)
    assert haversine(positions, positions[cover.centres[cover.owners]]).max() <= radius
    assert len(cover.centres) < 150


def test_neighbours_across_the_date_line_or_a_pole_share_a_cluster():
    positions = np.array([(10, 179.9999), (10, -179.9999), (89.9999, 0), (89.9999, 180)])
    owners = geography.geo_clusters(positions).owners
    assert owners[0] == owners[1] != owners[2] == owners[3]
    assert geography.bounds(positions[:2]) == pytest.approx((10, 179.9999, 10, 180.0001))


@pytest.mark.parametrize("seed", range(5))
def test_markers_are_kept_apart_and_the_best_point_is_one(seed):
    random = np.random.default_rng(seed)
    points, merit = random.normal(0, 300, (3000, 2)), random.random(3000)
    cover = cover_points(points, 100, merit)
    assert cover.centres[0] == merit.argmax()
    assert pdist(points[cover.centres]).min() > 70
    assert np.linalg.norm(points - points[cover.centres[cover.owners]], axis=1).max() <= 100


def view(points, codes):
    x, y = np.array(points, float).T
    return Features(similarity_frames(x, y, np.ones(len(x)), np.zeros(len(x))), np.array(codes, np.uint64), (100, 100))


def test_a_scene_map_by_hand():
    same, other = [0] * 4, [2**64 - 1] * 4
    shifted = np.array([[2, 0, 20], [0, 2, 0], [0, 0, 2.0]])  # ten to the right, once divided
    views = [view([(50, 50), (20, 20)], [same, same]), view([(41, 50), (10, 20), (95, 5)], [same, other, same])]
    found = scene_map(views, [np.eye(3), shifted])
    assert found.owners.tolist() == [0, 1, 0, 3, 4]
    assert sorted(found.merged().points.tolist()) == [[120, 120], [120, 120], [150, 150], [205, 105]]


@pytest.mark.parametrize("seed", range(5))
def test_every_feature_is_within_the_radius_of_the_one_it_merges_into(seed):
    random = np.random.default_rng(seed)
    words = random.integers(0, 2**63, (6, 4))
    views = [view(random.uniform(0, 100, (300, 2)), words[random.integers(0, 6, 300)]) for _ in range(4)]
    found = scene_map(views, [np.eye(3)] * 4)
    assert set(found.owners) == set(found.kept)
    assert len(found.kept) < 700
    assert np.linalg.norm(found.aligned.points - found.aligned.points[found.owners], axis=1).max() <= RADIUS
    assert (found.aligned.descriptors == found.aligned.descriptors[found.owners]).all()
