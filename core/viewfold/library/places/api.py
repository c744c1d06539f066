"""Places, estimates, the map and trips, as the caller sees them."""

import base64
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from viewfold.errors import ViewfoldError
from viewfold.library import saving
from viewfold.library.context import Group
from viewfold.library.decoding.decoders import naming
from viewfold.library.paths import ImageLike, PathLike, Photos, absolute, located, real_scope
from viewfold.library.places import trip_files
from viewfold.library.places.results import Estimate, Extent, MapPart, Marker, Trip
from viewfold.library.search.queries import Example, Options, Query
from viewfold.library.titles import period
from viewfold.logs import passing_over
from viewfold.photos.statements import describe
from viewfold.progress import Job
from viewfold.store import browse, user_data
from viewfold.store.browse import ON_SHOW, Photo, Scope
from viewfold.workers.remote import Remote

if TYPE_CHECKING:
    from viewfold.library.places import estimates, worker
else:
    estimates, worker = Remote("viewfold.library.places.estimates"), Remote("viewfold.library.places.worker")

_MOST_PHOTOS_ON_A_PAGE = 200
_MOST_ZOOM = 22


class Places(Group):
    def places(self) -> dict[str, int]:
        """Each "Town, Country" with its number of photos, the most first."""
        return browse.place_counts(self._catalogue)

    def locate(self, image: ImageLike, scope: Scope = ON_SHOW, job: Job | None = None) -> Estimate | None:
        """Where any photo was taken, or None. Its own GPS tag is never used.

        The evidence is the photos with GPS that match it, or else those that its camera took minutes from it.
        """
        with naming(image := located(image)):
            held = self._lookup.held(image)
            said = self._lookup.photo(image) if held else describe(self._context.decoders.header(image).said)
        shot = (said.camera, said.taken) if said.camera and said.taken and said.taken_from == "metadata" else None
        options = Options(scope=real_scope(scope))
        if not (found := self._context.ask(job, estimates.locate, Query((Example(image),)), options, shot)):
            return None
        return Estimate(image, *found[:4], self._lookup.groups([found.evidence], scope)[0])

    def estimates(self, scope: Scope = ON_SHOW, job: Job | None = None) -> list[Estimate]:
        """For the library's photos that have no position, less those whose estimate was removed."""
        found = self._context.explore(job, estimates.estimates, real_scope(scope))
        groups = self._lookup.groups(([content, *each.evidence] for content, each in found.items()), scope)
        return [
            Estimate(photos[0].path, *each[:4], photos[1:])
            for (content, each), photos in zip(found.items(), groups, strict=True)
            if photos and photos[0].content_hash == content
        ]

    def accept_places(self, estimates: Iterable[Estimate]) -> None:
        """Make each estimate its photo's position. A position in the file still wins, and only that is evidence."""
        given = list(estimates)
        with self._editing(action := "accepting places", [estimate.image for estimate in given]):
            for estimate in given:
                with self._editing(action, estimate.image) as (photo,):
                    user_data.accept_place(self._catalogue, photo, estimate.lat, estimate.lon, estimate.place)

    def remove_places(self, photos: Photos) -> None:
        """Drop the photos' estimates, accepted or not. `estimates` does not offer them again, but `locate` does."""
        with self._editing("removing places", photos) as ids:
            user_data.remove_place(self._catalogue, ids)

    def map_extent(self, scope: Scope = ON_SHOW, job: Job | None = None) -> Extent:
        return self._context.explore(job, worker.extent, real_scope(scope))

    def map_part(
        self,
        bounds: Sequence[float],
        zoom: int,
        scope: Scope = ON_SHOW,
        *,
        selected: Iterable[Photo] = (),
        job: Job | None = None,
    ) -> MapPart:
        """The markers and towns within south, west, north and east, at a web map's `zoom`."""
        if len(bounds) != 4 or not 0 <= zoom <= _MOST_ZOOM:
            raise ViewfoldError(f"A view of the map is four bounds and a zoom from 0 to {_MOST_ZOOM}")
        chosen, scope = [photo.content_hash or 0 for photo in selected], real_scope(scope)
        points, towns = self._context.explore(job, worker.markers, scope, bounds, int(zoom), chosen)
        found = self._lookup.by_content([point.content_hash for point in points], scope)
        return MapPart([Marker(*p[:6], found[p.content_hash][0]) for p in points if p.content_hash in found], towns)

    def photos_at(self, key: str, scope: Scope = ON_SHOW, job: Job | None = None) -> tuple[Photo, ...]:
        """The photos of the marker with this `key`, from its most photographed scene down."""
        return self._lookup.groups([self._context.explore(job, worker.members, real_scope(scope), key)], scope)[0]

    def map_page(self) -> Path:
        """Write the page that a web view fills through QWebChannel. It holds nothing of the library."""
        from viewfold.library.places import map_page

        try:
            saving.keep(path := self._context.folder / "map.html", map_page.live_page().encode())
        except ViewfoldError:
            if not path.exists():  # On a full disk the last one will do.
                raise
        return path

    def trips(self, scope: Scope = ON_SHOW, job: Job | None = None) -> list[Trip]:
        """The latest first."""
        found = self._context.explore(job, worker.trips, real_scope(scope))
        groups = self._lookup.groups((contents for contents, _ in found), scope)
        return [Trip(photos, metres) for photos, (_, metres) in zip(groups, found, strict=True) if photos][::-1]

    def export_trip(self, trip: Trip, file: PathLike) -> None:
        """As .gpx, .geojson, or a .html page that holds its map and thumbnails. Photos go by name, without paths."""
        writers = {".html": self._trip_page, ".gpx": trip_files.gpx, ".geojson": trip_files.geojson}
        if (ending := absolute(file).suffix.lower()) not in writers:
            raise ViewfoldError(
                f"A trip is exported as {', '.join(writers)}, not as {ending or 'a name without an ending'}"
            )
        saving.export(self._context, file, writers[ending](trip))

    def _trip_page(self, trip: Trip) -> bytes:
        from viewfold.library.places import map_page

        positions = [(photo.lat or 0, photo.lon or 0) for photo in trip.photos]
        route, shown, towns = self._context.explore(None, worker.outline_of_trip, positions, _MOST_PHOTOS_ON_A_PAGE)
        photos = []
        for number in shown:
            photo, (lat, lon) = trip.photos[number], route[number]
            photos.append({"key": number, "lat": lat, "lon": lon, "title": f"{photo.name} · {period([photo])}"})
            with passing_over("A thumbnail for a trip", ViewfoldError):
                photos[-1]["picture"] = (
                    f"data:image/jpeg;base64,{base64.b64encode(self._context.thumbnail(photo)).decode()}"
                )
        labels = [{"name": name, "lat": lat, "lon": lon} for name, lat, lon in towns]
        return map_page.trip_page({"name": trip.name, "points": route, "photos": photos, "towns": labels}).encode()
