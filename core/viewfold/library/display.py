"""How results show themselves in a notebook. They need no open library, since a cell often outlasts its `with`."""

import base64
import contextlib
import html
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from viewfold.library.decoding.decoders import Decoders, Picture
from viewfold.library.extractors import roles
from viewfold.photos import names
from viewfold.settings import Settings
from viewfold.store.record_store import RecordStore

_PIXELS = 300_000


def image_of(picture: Picture) -> Image.Image:
    return Image.frombytes("RGB", (picture.width, picture.height), picture.rgb)


def pictures(paths: Iterable[Path]) -> list[Picture]:
    with contextlib.closing(Decoders(1, Settings())) as decoders:
        return [decoders.picture(path, _PIXELS) for path in paths]


def thumbnails(library: Path, contents: Sequence[int]) -> dict[int, bytes]:
    with contextlib.closing(RecordStore(library / "derived", roles.THUMBNAIL)) as store:
        return store.get(contents) if store.exists() else {}


def encoded(image: Image.Image, kind: str = "PNG") -> bytes:
    image.save(file := io.BytesIO(), kind, **({"quality": 88} if kind == "JPEG" else {}))
    return file.getvalue()


def sheet(title: str, figures: Iterable[tuple[bytes, str]], height: int) -> str:
    """HTML for a row of JPEG files, each over its caption."""
    cells = "".join(
        f'<figure style="margin:0"><img alt="{_text(caption)}" style="max-height:{height}px;max-width:100%" '
        f'src="data:image/jpeg;base64,{base64.b64encode(data).decode()}">'
        f'<figcaption style="font-size:smaller">{_text(caption)}</figcaption></figure>'
        for data, caption in figures
    )
    return f'<p><b>{_text(title)}</b></p><div style="display:flex;flex-wrap:wrap;gap:8px">{cells}</div>'


def _text(text: str) -> str:
    """A notebook would also read what lies between dollar signs as a formula."""
    return html.escape(names.display(text)).replace("$", "&#xFF04;")
