"""What each level of indexing stores. A kind's name changes whenever its records would."""

from typing import Literal

from viewfold.errors import ViewfoldError

Stage = Literal["browse", "quick", "full"]

THUMBNAIL = "thumbnail-1"
DINOV2 = "dinov2-small-1"
SIGLIP = "siglip-base-1"

STAGES: dict[Stage, tuple[str, ...]] = {
    "browse": (THUMBNAIL,),
    "quick": (THUMBNAIL, DINOV2),
    "full": (THUMBNAIL, DINOV2, SIGLIP),
}
KINDS = STAGES["full"]
NETWORK_OF = {DINOV2: "dinov2", SIGLIP: "siglip"}


def kinds_of(stage: Stage) -> tuple[str, ...]:
    if stage not in STAGES:
        raise ViewfoldError(f"The stage must be one of {', '.join(STAGES)}, not {stage!r}")
    return STAGES[stage]
