"""Merging tags, a rating and a place into an XMP packet, leaving all else as it is."""

import codecs
from collections.abc import Collection, Iterator
from typing import Any
from xml.dom import minidom
from xml.parsers.expat import ExpatError

from viewfold.errors import ViewfoldError
from viewfold.photos import facts

_SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
}
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">\n<rdf:RDF xmlns:rdf="{_SPACES["rdf"]}">\n</rdf:RDF>\n</x:xmpmeta>'
_HIERARCHIES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
_POSITION = ("exif:GPSLatitude", "exif:GPSLongitude", "exif:GPSProcessingMethod")


def merged(
    packet: bytes,
    tags: Collection[str],
    refused: Collection[str],
    rating: int | None,
    place: tuple[float, float] | None,
) -> bytes | None:
    """The new packet, or None when it already says all this. Other tags stay, and so does a true position."""
    document = _Packet(packet)
    before = document.dom.toxml()
    document.merge_list("dc:subject", tags, refused, "\0")
    for name, separator in _HIERARCHIES.items():  # Where these exist, their programs prefer them.
        if document.find(name):
            document.merge_list(name, tags, refused, separator)
    if rating is not None:
        document.set("xmp:Rating", str(rating))
    if not document.get(_POSITION[0]) or document.get(_POSITION[2]) == facts.ESTIMATE:
        values = [_angle(place[0], "NS"), _angle(place[1], "EW"), facts.ESTIMATE] if place else [None] * 3
        for name, value in zip(_POSITION if place or document.get(_POSITION[0]) else (), values, strict=False):
            document.set(name, value)
    return None if document.dom.toxml() == before else bytes(document.dom.toxml("utf-8") + b"\n")


def _angle(degrees: float, sides: str) -> str:
    whole, millionths = divmod(round(abs(degrees) * 60e6), 60_000_000)
    return f"{whole},{millionths / 1e6:.6f}{sides[degrees < 0]}"


def _text(node: Any) -> str:
    return str(
        node.value if node.nodeType == node.ATTRIBUTE_NODE else "".join(c.nodeValue or "" for c in node.childNodes)
    )


class _Packet:
    """A DOM keeps the file's own prefixes, comments and order. Names here use `_SPACES`' prefixes."""

    def __init__(self, packet: bytes) -> None:
        try:
            self.dom: Any = minidom.parseString(packet.removeprefix(codecs.BOM_UTF8).strip() or _EMPTY.encode())
            self._graph = self.dom.getElementsByTagNameNS(_SPACES["rdf"], "RDF")[0]
        except (ExpatError, IndexError, ValueError, LookupError) as error:
            raise ViewfoldError(f"it is not XMP ({error})") from None

    def find(self, name: str) -> Any:
        prefix, _, local = name.partition(":")
        for description in self._children(self._graph, "rdf:Description"):
            if node := description.getAttributeNodeNS(_SPACES[prefix], local) or next(
                self._children(description, name), None
            ):
                return node
        return None

    def get(self, name: str) -> str | None:
        return _text(node).strip() if (node := self.find(name)) else None

    def set(self, name: str, value: str | None) -> None:
        if self.get(name) != value:
            if (node := self.find(name)) and node.nodeType == node.ATTRIBUTE_NODE:
                node.ownerElement.removeAttributeNode(node)
            elif node:
                node.parentNode.removeChild(node)
            if value is not None:
                self._add(self._description(), name, value)

    def merge_list(self, name: str, tags: Collection[str], refused: Collection[str], separator: str) -> None:
        node, present = self.find(name), set()
        items = (
            node.getElementsByTagNameNS(_SPACES["rdf"], "li") if node and node.childNodes and not node.nodeValue else []
        )
        if node and not items:  # Empty, or one tag that is not in a list.
            tags = [*filter(None, [self.get(name)]), *tags]
            self.set(name, None)
        for item in items:
            present.add(leaf := facts.text(_text(item).rpartition(separator)[2]))
            present.add(facts.text(_text(item)))
            if leaf in refused:
                item.parentNode.removeChild(item)
        holder = next((child for child in node.childNodes if child.localName), None) if items else None
        for tag in (tag for tag in dict.fromkeys(tags) if tag not in present and tag not in refused):
            holder = holder or self._add(self._add(self._description(), name), "rdf:Bag")
            self._add(holder, "rdf:li", tag)

    def _children(self, parent: Any, name: str) -> Iterator[Any]:
        prefix, _, local = name.partition(":")
        return (
            child for child in parent.childNodes if (child.namespaceURI, child.localName) == (_SPACES[prefix], local)
        )

    def _description(self) -> Any:
        if not (description := next(self._children(self._graph, "rdf:Description"), None)):
            description = self._add(self._graph, "rdf:Description")
            description.setAttributeNS(_SPACES["rdf"], "rdf:about", "")
        return description

    def _add(self, parent: Any, name: str, text: str | None = None) -> Any:
        prefix = name.partition(":")[0]
        element = parent.appendChild(self.dom.createElementNS(_SPACES[prefix], name))
        if prefix != "rdf" or self._graph.prefix != "rdf":
            element.setAttribute(f"xmlns:{prefix}", _SPACES[prefix])
        if text is not None:
            element.appendChild(
                self.dom.createTextNode("".join(c for c in text if " " <= c < "\ufffe" or c > "\uffff"))
            )
        parent.appendChild(self.dom.createTextNode("\n"))
        return element
