"""A match between two photos."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from viewfold.arrays import Array

MATCH_METHODS = {
    "auto": "The evidence that a search goes by: local features, and where those fail, DINOv2's patches.",
    "hpm": "Hough pyramid matching: each pair votes for a transformation, and close votes strengthen each other.",
    "fsm": "Fast spatial matching: each pair proposes a transformation, and the one with most inliers wins.",
    "patches": "DINOv2's patches that are each other's nearest, and keep their arrangement.",
    "dsm": "Deep spatial matching on ResNet-50: blobs of activation are features, and channels are words.",
    "dsm-vgg": "Deep spatial matching on VGG16: blobs of activation are features, and channels are words.",
}
FILTERS = ("hpm", "fsm")  # that can follow a user's own matches, as in own:orb+hpm
ERASED_COLOUR, RIGHT_COLOUR, WRONG_COLOUR = (0, 200, 230), (40, 220, 120), (255, 60, 170)


@dataclass(frozen=True, eq=False, repr=False)
class Match:
    """Every tentative correspondence, in pixels of the upright, full-size `photos`.

    `method` is the one that decided. `frames` are (n, 2, 3) in each photo, with the position last. `scores` say how
    distinctive each pair's descriptors are. `strengths` are HPM's, -1 where erased, or else 1 for an inlier. `votes`
    are HPM's x, y, scale and angle in [0, 1). An inlier lies within about `tolerance` of where `homography` puts it in
    the second photo. That is of the dominant plane, and None if the photos do not match or no plane passed the checks.
    Where much of the scene lies off any one plane there is a `fundamental` matrix. `rectified_by` names the features
    that suggested warping the photos onto each other, if they were. `truth` is the true homography, if one was given.
    """

    method: str
    photos: tuple[Path, Path]
    homography: "Array | None"
    fundamental: "Array | None"
    rejection_reason: str | None
    sizes: tuple[tuple[int, int], tuple[int, int]]
    features: tuple[int, int]
    frames: tuple["Array", "Array"]
    words: "Array"
    scores: "Array"
    strengths: "Array"
    kept: "Array"
    votes: "Array | None"
    tolerance: float
    seconds: float
    rectified_by: str | None
    truth: "Array | None" = None

    @property
    def matched(self) -> bool:
        return self.rejection_reason is None

    @property
    def synthesised(self) -> bool:
        return self.rectified_by is not None

    def judged_by(self, truth: "Array | None") -> "Match":
        return replace(self, truth=truth)

    def errors(self, homography: "Array") -> "Array":
        """How far (n,) each pair is from agreeing with `homography`, in pixels of the second photo."""
        import numpy as np

        from viewfold.features.frames import project

        return np.asarray(
            np.linalg.norm(project(homography, self.frames[0][:, :, 2]) - self.frames[1][:, :, 2], axis=1)
        )

    def epipolar_errors(self) -> "Array":
        """How far (n,) each point of the second photo is from its line, or infinity without a `fundamental` matrix."""
        import numpy as np

        here, there = (np.column_stack([frames[:, :, 2], np.ones(len(frames))]) for frames in self.frames)
        if self.fundamental is None:
            return np.full(len(here), np.inf)
        lines = here @ self.fundamental.T
        return np.asarray(np.abs((lines * there).sum(1)) / np.linalg.norm(lines[:, :2], axis=1))

    @property
    def right(self) -> "Array | None":
        """Which pairs lie within `tolerance` of the `truth`."""
        return None if self.truth is None else self.errors(self.truth) <= self.tolerance

    @property
    def homography_error(self) -> float | None:
        """The median distance between `homography` and `truth`, over the part that both photos show."""
        import numpy as np

        from viewfold.features.frames import project

        if self.truth is None or self.homography is None:
            return None
        grid = (np.mgrid[:20, :20].reshape(2, -1).T + 0.5) / 20 * self.sizes[0]
        shown = (((there := project(self.truth, grid)) >= 0) & (there <= self.sizes[1])).all(1)
        distances = np.linalg.norm(project(self.homography, grid) - there, axis=1)
        return float(np.median(distances[shown] if shown.any() else distances))

    @property
    def verdict(self) -> str:
        kept = int(self.kept.sum())
        return (
            f"{kept:,} {'match' if kept == 1 else 'matches'}"
            if self.matched
            else f"no match, as {self.rejection_reason}"
        )

    @property
    def notes(self) -> list[str]:
        """What there is to say of the geometry, and of the truth."""
        notes = [f"rectified by {self.rectified_by}"] if self.rectified_by else []
        if self.fundamental is not None:
            notes.append("no one plane fits, but epipolar geometry does")
        elif self.matched and self.homography is None:
            notes.append("no homography passed the check")
        if (right := self.right) is not None:
            notes.append(f"{(right & self.kept).sum():,} of {self.kept.sum():,} right, of {right.sum():,} to be had")
        if (error := self.homography_error) is not None:
            notes.append(f"homography {error:.1f} px off")
        return notes

    def lines(self) -> list[list[float]]:
        """xa, ya, xb, yb and strength of each match; none when the photos do not match."""
        first, second = (frames[self.kept, :, 2].tolist() for frames in self.frames)
        rows = zip(first, second, self.strengths[self.kept].tolist(), strict=True)
        return [[round(value, 2) for value in (*a, *b, strength)] for a, b, strength in rows] if self.matched else []

    def colours(self) -> "Array":
        """(n, 3) bytes, as in the thesis's Figure 4.1: yellow to red by strength, and cyan when erased.

        Against a `truth` they are green when right and magenta when wrong.
        """
        colours = (self.strengths / max(self.strengths.max(initial=0), 1e-6))[:, None] * (0, -190, 20) + (255, 230, 20)
        colours[self.strengths < 0] = ERASED_COLOUR
        if (right := self.right) is not None:
            colours[right], colours[~right] = RIGHT_COLOUR, WRONG_COLOUR
        return colours.astype("u1")

    def to_json(self) -> dict[str, Any]:
        found = {name: getattr(self, name) for name in ("homography", "fundamental")}
        found = {name: None if matrix is None else matrix.tolist() for name, matrix in found.items()}
        found |= {"matched": self.matched, "matches": self.lines(), "method": self.method}
        found |= {"reason": self.rejection_reason, "tolerance": round(self.tolerance, 2)}
        if (right := self.right) is not None:
            found |= {"right": right[self.kept & self.matched].tolist(), "homography_error": self.homography_error}
        return found

    def __repr__(self) -> str:
        return f"<Match by {self.method}: {'; '.join([self.verdict, *self.notes])}>"

    def _repr_html_(self) -> str:
        from viewfold.library import display
        from viewfold.library.matching.figure import draw

        picture = display.encoded(draw(self, list(map(display.image_of, display.pictures(self.photos)))), "JPEG")
        caption = " · ".join([" and ".join(photo.name for photo in self.photos), *self.notes])
        return display.sheet(f"{self.method}: {self.verdict}", [(picture, caption)], 420)
