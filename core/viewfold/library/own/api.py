"""Listing and removing what was brought. Each feature has its own call for adding."""

from viewfold.errors import ViewfoldError
from viewfold.library.brought import OWN, Item
from viewfold.library.context import Group
from viewfold.library.decoding.decoders import naming


class OwnThings(Group):
    def own(self) -> list[Item]:
        """All the matches, homographies, maps, vectors and encodings that were added."""
        items = self._context.brought.items()
        vectors = {item.name for item in items if item.kind == "vectors"}
        return [item for item in items if item.kind != "encoding" or item.name not in vectors]

    def remove_own(self, name: str) -> None:
        """Everything of that name. True homographies are called truth."""
        brought = self._context.brought
        if not (items := [item for item in brought.items() if item.name in (name, OWN + name)]):
            raise ViewfoldError(f"Nothing called {name!r} has been added")
        for item in items:
            with naming(item.file, "delete"):
                item.file.unlink()
            if item.kind in ("encoding", "vectors"):
                self._context.encoders.pop(item.name, None)
                self._storage.encoded(item.name).keep_only([])
        brought.touch()
