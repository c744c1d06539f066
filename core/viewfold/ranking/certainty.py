"""Whether a result or a suggestion shows what was asked for, and is not merely the nearest.

No threshold on a score says so, since a logo's hundredth photo scores less than a stranger's cat. A small network
therefore reads each photo's evidence together with the shape of the list around it, and what the query looks like.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import optimize, special

from viewfold.arrays import Array, Bool, Float32
from viewfold.encoding.whitening import smallness
from viewfold.ranking.blend import Candidates, local_evidence

Network = Mapping[str, Sequence[float]]  # each ground's weights into the hidden units, their "bias", and the "output"
_ORDINARY, _MOST_ODDS_A_DEVIATION = 2.5, 2  # However its list falls, a photo that hardly stands out is not sure.
_OWN = {"bias", "output"}
_BACKGROUND = 150  # the rank whose score stands for no match


def grounds(candidates: Candidates, scores: Float32, diffused: Float32) -> dict[str, Array]:
    """Each is (n,). The query's own examples and the refused photos take no part in the list."""
    found: dict[str, Array] = {**candidates.signals, "score": scores, "diffusion": diffused}
    if "geometry" in found:
        found["geometry"] = local_evidence("geometry", found["geometry"], candidates.checked)
    found |= {f"{name} cosine": cosines for name, cosines in candidates.cosines.items()}
    order = np.argsort(-scores, kind="stable")
    order = order[~(candidates.own | candidates.wrong)[order]] if (~candidates.own & ~candidates.wrong).any() else order
    for name, values in (_shape(scores[order]) | _likeness(candidates.vectors[order])).items():
        found[name] = np.zeros(len(scores))
        found[name][order] = values
    asked = {**candidates.kinds, "place": candidates.place, "small": smallness(candidates.library)}
    return found | {name: np.full(len(scores), value) for name, value in asked.items()}


def _shape(scores: Array) -> dict[str, Array]:
    """Where the scores of a list in order fall away."""
    size, ranks, drops = len(scores), np.arange(len(scores)), -np.diff(scores, append=scores[-1])
    background, best = scores[min(_BACKGROUND, size * 3 // 4)], scores[:2].mean()
    return {
        "rank": np.log1p(ranks),
        "background": np.full(size, background),
        "best": np.full(size, best),
        "height": (scores - background) / (best - background + 1),
        "drop before": np.log1p(np.maximum.accumulate(np.append(0, drops[:-1]))),
        "drop after": np.log1p(np.maximum.accumulate(drops[::-1])[::-1]),
        "slope": np.log1p(scores - scores[np.minimum(2 * ranks + 3, size - 1)]),
    }


def _likeness(vectors: Float32) -> dict[str, Array]:
    """How like each photo of a list is to those before it."""
    earlier = np.tril(vectors @ vectors[:_BACKGROUND].T, -1)
    earlier[0] = earlier[min(1, len(vectors) - 1)]
    return {
        "nearest before": earlier.max(1),
        "mean before": earlier.sum(1) / np.arange(len(vectors)).clip(1, _BACKGROUND),
    }


def certainty(found: Mapping[str, Array], network: Network, among: Bool) -> Array:
    """The probability for each photo `among` them, which never rises as the score falls.

    There is none at all if the network wants grounds that are missing.
    """
    if not found.keys() >= set(network) - _OWN:
        return np.zeros(0)
    raw, rising = special.expit(_log_odds(found, network))[among], np.argsort(found["score"][among], kind="stable")
    raw[rising] = optimize.isotonic_regression(raw[rising]).x if len(raw) else ()
    return np.asarray(raw)


def _log_odds(found: Mapping[str, Array], network: Network) -> Array:
    names = [name for name in network if name not in _OWN]
    inputs = np.column_stack([found[name] for name in names]) @ [network[name] for name in names]
    return np.asarray(np.tanh(inputs + network["bias"]) @ network["output"][:-1] + network["output"][-1])


def tag_grounds(listed: Array, left_out: Array, kinds: Mapping[str, float], library: int) -> dict[str, Array]:
    """For the scores of the suggestions for a tag, in order. `left_out` are its examples', had each not been one."""
    low, usual = np.quantile(left_out, (0.1, 0.5)) if len(left_out) > 1 else (0, 0)
    asked = {**kinds, "few": 1 / max(len(left_out), 1), "left out": usual, "small": smallness(library)}
    found = {"score": listed, "like the examples": np.tanh((listed - low) / 2) * (1 - asked["few"]), **_shape(listed)}
    return found | {name: np.full(len(listed), value) for name, value in asked.items()}


def tag_certainty(found: Mapping[str, Array], network: Network, scores: Array, refused: Array) -> Float32:
    """For any `scores`, from the `tag_grounds` of the best. It never rises down the list, and gives way to refusals."""
    listed, sure = found["score"][::-1], certainty(found, network, np.ones(len(found["score"]), bool))[::-1]
    odds = np.minimum(special.logit(sure.clip(1e-6, 1 - 1e-6)), _MOST_ODDS_A_DEVIATION * (listed - _ORDINARY))

    def odds_of(values: Array) -> Array:
        return np.asarray(np.interp(values, listed, odds) - (listed[0] - values).clip(0))

    tried = np.linspace(0, 8, 81)
    losses = np.logaddexp(0, odds_of(refused) - tried[:, None]).sum(1) + tried**2 / 4
    return np.asarray(special.expit(odds_of(scores) - tried[losses.argmin()]), np.float32)
