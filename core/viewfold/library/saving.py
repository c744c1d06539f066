"""Writing a file whole or not at all, and knowing which files an export must never replace."""

import os
import re
import secrets
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from viewfold.errors import ViewfoldError
from viewfold.library import images
from viewfold.library.brought import Kind
from viewfold.library.context import Context
from viewfold.library.decoding.decoders import naming
from viewfold.library.paths import PathLike, absolute, real
from viewfold.photos import names, placeholders

if TYPE_CHECKING:
    from viewfold.arrays import Array

# Those of Apple Photos, RawTherapee, DxO, ON1, Capture One, Adobe Camera Raw and camcorders, besides XMP.
_OTHER_SIDECARS = frozenset(("xmp", "aae", "pp3", "dop", "on1", "cos", "acr", "thm"))
_PICTURE_OR_VIDEO = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II[*+]\0|MM\0[*+]|RIFF....(WEBP|AVI )|....ftyp|....JXL |\xff\x0a|8BPS", re.DOTALL
)
_SIDECAR = re.compile(rb'<x:xmpmeta|<\?xpacket|"photoTakenTime"')
# An empty private chunk after a PNG's header. Its last letter tells an editor to drop it when it changes the picture.
_HEADER_BYTES, _OURS = 33, bytes(4) + b"vfEX" + zlib.crc32(b"vfEX").to_bytes(4)


def write_whole(path: Path, data: bytes) -> None:
    """Through a file beside it, which so has the permissions that the folder gives; or those of the one replaced."""
    partial = path.with_name(f".viewfold-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as file:
            file.write(data)
            if replacing := path.exists():  # A power cut must not leave an empty file in place of the old one.
                file.flush()
                os.fsync(file.fileno())
        if replacing:
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def as_export(data: bytes) -> bytes:
    """A PNG is marked as ours, so that the same export can be made again over it."""
    marked = data.startswith(b"\x89PNG") and not data.startswith(_OURS, _HEADER_BYTES)
    return data[:_HEADER_BYTES] + _OURS + data[_HEADER_BYTES:] if marked else data


def what_it_holds(path: Path) -> str | None:
    """ "a photo", "a video" or "a sidecar" if the file at `path` is one, by its name or by its contents."""
    status, ending = path.stat(), names.extension(path.name)
    head = b""
    if not placeholders.is_placeholder(status):
        with path.open("rb") as file:
            head = file.read(1 << 12)
    if not status.st_size or head.startswith(_OURS, _HEADER_BYTES):
        return None
    if ending in names.VIDEO:
        return "a video"
    if ending in names.PHOTO or _PICTURE_OR_VIDEO.match(head):
        return "a photo"
    beside_one = ending == "json" and not names.PHOTO.isdisjoint(path.name.lower().split(".")[1:]) and not head
    return (
        "a sidecar" if ending in _OTHER_SIDECARS or beside_one or (ending != "pdf" and _SIDECAR.search(head)) else None
    )


def keep(path: Path, data: bytes) -> None:
    """Write one of the library's own files."""
    with naming(path, "write"):
        write_whole(path, data)


def bring(
    context: Context, kind: Kind, name: str, photos: tuple[Path, ...] = (), arrays: Mapping[str, "Array"] = {}
) -> None:
    """Keep something of the user's own about `photos`, in place of any of its kind and name."""
    brought = context.brought
    file = brought.file(kind, name, tuple(map(context.content_hash, photos)))
    with naming(file.parent, "write to"):
        brought.folder.mkdir(0o700, exist_ok=True)
        file.parent.mkdir(exist_ok=True)
        write_whole(file, brought.packed(name, tuple(lasting(context, photo) for photo in photos), arrays))
        brought.touch()


def lasting(context: Context, photo: Path) -> Path:
    """A path that other programs can open later: for a picture that was given in memory, that of a copy."""
    if not images.is_temporary(photo):
        return photo
    with naming(copy := context.brought.folder / "pictures" / photo.name, "write"):
        context.brought.folder.mkdir(0o700, exist_ok=True)
        copy.parent.mkdir(exist_ok=True)
        write_whole(copy, photo.read_bytes())
    return copy


def export(context: Context, file: PathLike, data: bytes) -> None:
    given = absolute(file)
    with naming(path := real(given), "write"):
        if given.exists() and not given.is_file():  # Such as /dev/stdout.
            given.write_bytes(data)
            return
        if path.exists() and (context.lookup.held(given) or context.storage.owns(path)):
            raise ViewfoldError(f"{names.display(path)} belongs to the library; choose another name")
        if path.exists() and (kind := what_it_holds(path)):
            raise ViewfoldError(f"{names.display(path)} is {kind}, which no export replaces; choose another name")
        write_whole(path, as_export(data))
