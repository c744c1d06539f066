"""The library's salient regions, their graph, and the objects that its communities are."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from viewfold.arrays import Array, Float32, Int64, normalize
from viewfold.discovery import saliency
from viewfold.discovery.salient_regions import cell_weights, describe_regions, overlaps, region_steps
from viewfold.encoding.neighbours import nearest
from viewfold.encoding.whitening import Whitening, learn_whitening
from viewfold.features.regions import region_grid
from viewfold.graph.knn import Neighbours, Search, find_neighbours, mutual_graph, update_neighbours
from viewfold.library import records, stages
from viewfold.library.storage import Storage
from viewfold.library.universe import rows_among
from viewfold.networks.inputs import SIGLIP_LEVELS
from viewfold.progress import Job, Meter
from viewfold.store import snapshots

GRID = np.array(region_grid(14, 14, SIGLIP_LEVELS)) / 14  # SigLIP's regions, in fractions
WIDTH, FEWEST_SIGHTINGS = 128, 3
_NEIGHBOURS, _WITNESSES = 12, 5
_LEAST_COSINE, _SAME_OBJECT = 0.55, 0.75  # for an edge, and between the means of two communities
_SCALE, _SAMPLE, _ALWAYS_RELEARN_BELOW = 300, 3000, 200

Records = Mapping[str, bytes]
Facts = Float32  # from `describe_regions`


@dataclass(frozen=True)
class Source:
    """Where regions come from. `pool` gives their vectors in parts, each whitened by itself and then weighted."""

    name: str
    kinds: tuple[str, ...]
    find: Callable[[Records], Facts]
    pool: Callable[[Records, Facts], list[Float32]]
    weights: tuple[float, ...]


def tokens_in(found: Records) -> Float32:
    return saliency.tokens_of(records.unpack_patches(found[stages.PATCHES]))


def _pool_tokens(found: Records, facts: Facts) -> list[Float32]:
    tokens, boxes = tokens_in(found), facts[:, :4]
    weights = cell_weights(boxes, tokens.shape[:2]) * saliency.token_saliency(tokens) ** 2
    return [
        overlaps(boxes, GRID) ** 4 @ records.unpack_regions([found[stages.SIGLIP]])[0],
        np.tensordot(weights, tokens, 2),
    ]


TOKENS = Source(
    "dinov2",
    (stages.PATCHES, stages.SIGLIP),
    lambda found: describe_regions(saliency.token_saliency(tokens_in(found))),
    _pool_tokens,
    (1, 0.5),
)
CNN = Source(
    "resnet50",
    (stages.SALIENT,),
    lambda found: records.unpack_salient(found[stages.SALIENT])[0],
    lambda found, _: [records.unpack_salient(found[stages.SALIENT])[1]],
    (1,),
)


class RegionGraph:
    """A row for each region, in order of `owners`. All is whitened afresh when the photos have doubled.

    `boxes` are tighter than those in `facts`, and NaN for a region that has never been part of an object.
    """

    owners: Array
    facts: Array
    boxes: Array
    _photos: Array
    _codes: Array
    _lists: Neighbours
    _learned_from: int

    def __init__(self, source: Source, storage: Storage) -> None:
        self.source, self._storage, self._name = source, storage, f"regions-{source.name}-1"
        self.version: Path | None = None
        self._adopt(None)

    def refresh(self) -> None:
        if (newest := snapshots.newest(self._storage.derived, self._name)) != self.version:
            self.version = newest
            self._adopt(snapshots.load(newest))

    def embed(self, parts: list[Float32]) -> Float32:
        whitened = zip(self.source.weights, self.whitenings, parts, strict=True)
        return normalize(np.hstack([weight * whiten(part) for weight, whiten, part in whitened]))

    def vectors(self, rows: Array | slice = slice(None)) -> Float32:
        return normalize(self._codes[rows])

    def rebuild(self, job: Job, search: Search = nearest) -> None:
        self.refresh()
        held = [self._storage.shelves[kind].contents() for kind in self.source.kinds]
        photos = np.array(sorted(set(held[0]).intersection(*held[1:])), np.int64)
        if np.array_equal(photos, self._photos):
            return
        new, kept = np.setdiff1d(photos, self._photos), np.flatnonzero(np.isin(self.owners, photos))
        meter, owners, facts = Meter(job, "Finding objects", len(new)), [self.owners[kept]], [self.facts[kept]]
        for content, found in self._read(new):
            facts.append(self.source.find(found))
            owners.append(np.full(len(facts[-1]), content))
            meter.advance()
        order = np.argsort(everyone := np.concatenate(owners), kind="stable")
        was = np.append(kept, np.full(len(order) - len(kept), -1))[order]
        old_codes, old_boxes, old_lists = self._codes, self.boxes, self._lists
        self._photos, self.owners, self.facts = photos, everyone[order], np.concatenate(facts)[order]
        self.boxes = np.vstack([old_boxes, np.full(4, np.nan)])[was].astype(np.float32)
        if len(self.owners):
            if relearn := not _ALWAYS_RELEARN_BELOW <= len(photos) < 2 * self._learned_from or not len(kept):
                sample = [self.source.pool(*each) for each in self._with_facts(photos[:_SAMPLE], job)]
                self.whitenings = [
                    learn_whitening(np.vstack(p), dimensions=WIDTH, power=0.3) for p in zip(*sample, strict=True)
                ]
                self._learned_from, was = len(photos), np.full(len(was), -1)
            self._codes = np.zeros((len(was), WIDTH * len(self.whitenings)), np.int8)
            self._codes[was >= 0] = old_codes[was[was >= 0]] if not relearn else 0
            for content, found in self._read(np.unique(self.owners[was < 0])):
                job.check()
                vectors = self.embed(self.source.pool(found, self.facts[self.rows_of(content)]))
                self._codes[self.rows_of(content)] = np.round(_SCALE * vectors).clip(-127, 127)
            vectors = self.vectors()
            self._lists = (
                find_neighbours(vectors, _NEIGHBOURS, search)
                if relearn
                else update_neighbours(old_lists, was, vectors, search)
            )
            self._group(vectors, job)
        self._save()

    def rows_of(self, content: int) -> slice:
        return slice(*(int(np.searchsorted(self.owners, content, side)) for side in ("left", "right")))

    def _group(self, vectors: Float32, job: Job) -> None:
        """Whitening learned on few regions pushes them all apart, so the threshold is then lower."""
        least = np.interp(len(vectors), (100, 600), (_LEAST_COSINE - 0.1, _LEAST_COSINE))
        others, cosines = self._lists.others, self._lists.cosines
        linked = (self.owners[others] != self.owners[:, None]) & (cosines >= least)
        adjacency = mutual_graph(Neighbours(np.where(linked, others, -1), cosines), _NEIGHBOURS)
        self.centrality = saliency.centrality(adjacency)
        labels = saliency.communities(adjacency, self.centrality)
        self.labels = saliency.join_alike(labels, adjacency, vectors, _SAME_OBJECT)
        if self.source is TOKENS:
            wanting = np.isnan(self.boxes[:, 0]) & (np.bincount(self.labels)[self.labels] >= FEWEST_SIGHTINGS)
            for row in np.flatnonzero(wanting).tolist():
                job.check()
                mates = others[row][linked[row] & (self.labels[others[row]] == self.labels[row])]
                self._tighten(row, self.owners[mates[:_WITNESSES]].tolist())

    def _tighten(self, row: int, witnesses: list[int]) -> None:
        """A region on feature saliency holds the lorry; the one on object saliency holds its logo."""
        stored = self._storage.shelves[stages.PATCHES].get([content := int(self.owners[row]), *witnesses])
        tokens = {photo: tokens_in({stages.PATCHES: record}) for photo, record in stored.items()}
        self.boxes[row] = self.facts[row, :4]
        if (own := tokens.pop(content, None)) is not None and tokens:
            cosines = saliency.recurrence(own, list(tokens.values()))[0]
            heat = saliency.token_object_saliency(saliency.token_saliency(own), cosines, np.ones(len(tokens)))
            regions = region_steps(heat, threshold=0.3, power=1)[-1]
            if len(boxes := regions.boxes):
                near = overlaps(self.facts[row : row + 1, :4], boxes)[0]
                self.boxes[row] = boxes[(regions.masses * np.sqrt(near)).argmax()]

    def _read(self, contents: Int64) -> Iterator[tuple[int, Records]]:
        for block in np.array_split(contents, 1 + len(contents) // 256):
            stored = {kind: self._storage.shelves[kind].get(block.tolist()) for kind in self.source.kinds}
            for content in sorted(set(block.tolist()).intersection(*stored.values())):
                yield content, {kind: held[content] for kind, held in stored.items()}

    def _with_facts(self, contents: Int64, job: Job) -> Iterator[tuple[Records, Facts]]:
        for content, found in self._read(contents[rows_among(self.owners, contents) >= 0]):
            job.check()
            yield found, self.facts[self.rows_of(content)]

    def _adopt(self, stored: dict[str, Array] | None) -> None:
        none, arrays = np.zeros(0, np.int64), stored or {}
        self._photos, self.owners, self.labels = (arrays.get(name, none) for name in ("photos", "owners", "labels"))
        self.facts, self.boxes = (
            arrays.get("facts", np.zeros((0, 6), np.float32)),
            arrays.get("boxes", np.zeros((0, 4))),
        )
        self.centrality, self._codes = arrays.get("centrality", none), arrays.get("codes", np.zeros((0, 1), np.int8))
        self._lists = Neighbours(arrays.get("others", none), arrays.get("cosines", none))
        self._learned_from = int(arrays.get("learned from", [0])[0])
        parts = range(len(self.source.weights) * ("codes" in arrays))
        self.whitenings = [Whitening(arrays[f"mean {part}"], arrays[f"projection {part}"]) for part in parts]

    def _save(self) -> None:
        arrays: dict[str, Array] = {"photos": self._photos}
        if len(self.owners):
            arrays |= {name: getattr(self, name) for name in ("owners", "labels", "facts", "boxes", "centrality")}
            arrays |= {"codes": self._codes, "learned from": np.array([self._learned_from]), **vars(self._lists)}
            arrays |= {f"{k} {part}": v for part, each in enumerate(self.whitenings) for k, v in vars(each).items()}
        self._adopt(arrays)
        with contextlib.suppress(OSError):
            self.version = snapshots.save(self._storage.derived, self._name, arrays)
