"""Large libraries, made by perturbing the records of a real one so that its clusters stay.

They have vectors, dates and positions, but no files, thumbnails or local features.
"""

from pathlib import Path

import numpy as np

from viewfold.library import records, stages
from viewfold.library.storage import Storage

_TOWNS = 300


def generate(source: Path, target: Path, count: int) -> None:
    real, made, random = Storage(source, durable=False), Storage(target, durable=False), np.random.default_rng(0)
    contents = real.shelves[stages.SIGLIP].contents()
    stored = {kind: real.shelves[kind].get(contents) for kind in (stages.SIGLIP, stages.DINOV2)}
    keys, catalogue = random.integers(-(2**62), 2**62, count).tolist(), made.catalogue
    for start in range(0, count, 5000):
        originals = {key: contents[n % len(contents)] for n, key in enumerate(keys[start : start + 5000], start)}
        for kind, width in ((stages.SIGLIP, records.SIGLIP_WIDTH), (stages.DINOV2, 384)):
            vectors = records.unpack_vectors([stored[kind][content] for content in originals.values()], width)
            vectors += random.normal(0, 0.3 / np.sqrt(width), vectors.shape)
            rows = zip(originals.items(), vectors, strict=True)
            made.shelves[kind].put({key: records.pack_vector(v) + stored[kind][c][2 * width :] for (key, c), v in rows})
    towns = np.column_stack([random.uniform(-40, 60, _TOWNS), random.uniform(-180, 180, _TOWNS)])
    positions = towns[np.arange(count) * _TOWNS // count] + random.standard_t(2, (count, 2)).clip(-99, 99) * 0.01
    times = (np.datetime64("2005-01-01T00:00:00") + np.arange(count) * (20 * 365 * 86_400 // count)).astype(str)
    with catalogue.transaction():
        catalogue.rows("INSERT INTO roots (id, path) VALUES (1, ?)", (bytes(target / "offline"),))
        catalogue.rows("INSERT INTO folders (id, root, path) VALUES (1, 1, x'')")
        catalogue.many("INSERT INTO photos (id, content, noticed) VALUES (?, ?, 0)", list(enumerate(keys, 1)))
        catalogue.many(
            """INSERT INTO files (folder, name, stem, raw, size, modified, sidecars, noticed, photo, content, state,
            width, height, taken, lat, lon, place)
            VALUES (1, ?1, ?1, 0, 1, 0, '[]', 0, ?2, ?3, 'ok', 4, 3, ?4, ?5, ?6, '')""",
            [(b"%d.jpg" % n, n + 1, keys[n], times[n], *positions[n].tolist()) for n in range(count)],
        )
    real.close()
    made.close()
