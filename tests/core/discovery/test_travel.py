import numpy as np
import pytest

from viewfold.discovery.geography import estimate_position, metres
from viewfold.discovery.trips import find_trips, route_length

DAY = 86_400
HOME, ROME, FLORENCE, TOKYO = (55.7, 13.2), (41.9, 12.5), (43.8, 11.3), (35.7, 139.7)


def trips(*shots):
    days, positions = zip(*shots, strict=True)
    return [trip.tolist() for trip in find_trips(np.array(days) * DAY, np.array(positions))]


def test_a_degree_of_the_equator():
    assert metres(np.array([0, 179.5]), np.array([0, -179.5])) == pytest.approx(111_195, abs=1)
    assert route_length(np.array([(0, 0), (0.0001, 0), (0, 0), (0, 1), (0, 0)])) == pytest.approx(2 * 111_195, abs=4)


def test_an_estimate_leans_to_the_best_witness_and_ignores_a_stray():
    centre, radius, used = estimate_position(np.array([(0, 179.9995), (0, -179.9995), TOKYO]), np.array([1.0, 3, 0.5]))
    assert (centre.tolist(), used.tolist()) == (pytest.approx([0, -179.99975]), [1, 0])
    assert radius == pytest.approx(25 + 83.4, abs=0.1)


def test_witnesses_that_disagree_give_no_estimate():
    assert estimate_position(np.array([ROME, TOKYO]), np.array([2.0, 1])) is None
    assert estimate_position(np.zeros((0, 2)), np.zeros(0)) is None


def test_a_holiday_is_a_trip_and_life_at_home_is_not():
    away = [(100, ROME), (101, ROME), (103, FLORENCE), (104, FLORENCE)]
    assert trips(*away, *((day + 0.5, HOME) for day in range(0, 300, 5) if day != 100)) == [[0, 1, 2, 3]]


def test_a_long_pause_or_a_return_home_ends_a_trip():
    home = [(day, HOME) for day in range(0, 300, 20)]
    visits = [(start + hour / 24, ROME) for start in (39, 41, 50) for hour in range(3)]
    assert trips(*visits, *home) == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]


def test_a_walk_at_home_counts_if_it_gets_somewhere():
    home = [(day, HOME) for day in range(0, 300, 20)]
    walk, party = ([(day + n / 200, (55.7 + step * n, 13.2)) for n in range(5)] for day, step in ((50, 0.002), (70, 0)))
    assert trips(*walk, *party, *home) == [[0, 1, 2, 3, 4]]


def test_two_cameras_far_apart_make_two_trips():
    assert trips(*((n / 24, TOKYO if n % 2 else ROME) for n in range(6))) == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize("seed", range(5))
def test_trips_are_in_order_disjoint_and_blind_to_the_order_of_the_photos(seed):
    random = np.random.default_rng(seed)
    seconds, positions = random.uniform(0, 100 * DAY, 150), random.uniform(-3, 3, (150, 2))
    found, shuffle = find_trips(seconds, positions), random.permutation(150)
    assert all((np.diff(seconds[trip]) >= 0).all() for trip in found)
    assert len(set(np.concatenate(found))) == sum(map(len, found))
    assert [shuffle[t].tolist() for t in find_trips(seconds[shuffle], positions[shuffle])] == [
        t.tolist() for t in found
    ]
