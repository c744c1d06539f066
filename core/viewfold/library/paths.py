"""Paths and pictures as callers give them."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from viewfold.errors import ViewfoldError
from viewfold.library import images
from viewfold.store.browse import Scope

if TYPE_CHECKING:
    from PIL import Image

    from viewfold.arrays import Array

PathLike = str | os.PathLike[str]
ImageLike: TypeAlias = "PathLike | Image.Image | Array"
Photos: TypeAlias = "ImageLike | Iterable[ImageLike]"


def absolute(path: PathLike) -> Path:
    if images.is_picture(path):
        raise ViewfoldError("This needs a path, and not a picture in memory, which is in no library")
    text = os.fspath(path)
    try:
        usable = text and b"\0" not in os.fsencode(text)
    except UnicodeError:
        usable = False
    if not usable:
        raise ViewfoldError(f"{text!r} is not a path")
    return Path(os.path.abspath(os.path.expanduser(text)))


def real(path: PathLike) -> Path:
    return Path(os.path.realpath(absolute(path)))


def located(image: ImageLike) -> Path:
    if isinstance(image, str | os.PathLike):
        return absolute(image)
    if not images.is_picture(image):
        shape = f" of the shape {tuple(image.shape)}" if hasattr(image, "shape") else ""
        raise ViewfoldError(
            f"A photo is a path, a PIL image or an array of pixels, not a {type(image).__name__}{shape}"
        )
    return images.as_file(image)


def each(photos: Photos) -> list[Path]:
    given: Any = photos
    one = isinstance(given, str | os.PathLike) or images.is_picture(given) or not isinstance(given, Iterable)
    return list(map(located, [given] if one else given))


def real_scope(scope: Scope) -> Scope:
    """Roots are stored by their real paths, and folders reached through a link by the link's."""
    folders = [*map(absolute, scope.folders), *map(real, scope.folders)]
    return dataclasses.replace(scope, folders=tuple(dict.fromkeys(folders)))
