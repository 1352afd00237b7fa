"""OpenCV's XML and YAML storage, read into dictionaries, lists and strings."""

import re
from typing import Any
from xml.etree import ElementTree

from stumpc.errors import Error
from stumpc.formats.parsing import brief

MAX_CHARACTERS = 32 << 20
MAX_DEPTH = 32

# Published cascades have comments that XML forbids, so they go before the parser sees them.
_XML_ASIDE = re.compile(r"<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)
_JSON_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_END = "</opencv_storage>"


def from_xml(text: str) -> Any:
    _check_size(text)
    text = _XML_ASIDE.sub(lambda aside: "\n" * aside[0].count("\n") or " ", text)
    if re.search(r"<(!doctype\s+)?html\b", text, re.IGNORECASE):
        raise Error("this is a web page, not a cascade; download the raw file instead")
    if re.search(r"<!ENTITY", text):
        raise Error("the XML declares an entity, which a cascade may not do")
    if "<opencv_storage" not in text:
        raise Error("the XML has no <opencv_storage>, so it is truncated or not a cascade")
    body, end, _ = text.partition(_END)
    if not end:
        raise Error(f"the file is truncated: it ends before {_END}")
    try:
        return _plain(ElementTree.fromstring(body + end), 0)
    except ElementTree.ParseError as error:
        raise Error(f"damaged XML: {error}") from error


def _plain(element: ElementTree.Element, depth: int) -> Any:
    if not len(element):
        words = (element.text or "").split()
        return words[0].strip('"') if len(words) == 1 else words
    _check_depth(depth)
    if element[0].tag == "_":
        return [_plain(child, depth + 1) for child in element]
    fields: dict[str, Any] = {}
    for child in element:
        fields.setdefault(child.tag, _plain(child, depth + 1))
    return fields


def from_loose_json(text: str) -> Any:
    """OpenCV's JSON may have comments and numbers such as `-1.`; less the comments, it is YAML."""
    return from_yaml(_JSON_COMMENT.sub("", text).replace("\t", " "))


def from_yaml(text: str) -> Any:
    import yaml

    _check_size(text)
    # OpenCV's header is not YAML, and it leaves out the space after a colon inside braces.
    text = re.sub(r"\A\s*%YAML.*", "", text).replace(":", ": ")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    # Built from events, since a loader would follow aliases and nest without limit.
    open_items: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.ScalarEvent):
                open_items[-1].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                _check_depth(len(open_items))
                open_items.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items = open_items.pop()
                pairs = zip(map(str, items[::2]), items[1::2], strict=False)
                is_map = isinstance(event, yaml.MappingEndEvent)
                open_items[-1].append(dict(pairs) if is_map else items)
            elif isinstance(event, yaml.AliasEvent):
                raise Error("the YAML has an alias, which a cascade may not have")
    except yaml.YAMLError as error:
        raise Error(f"the file is damaged or truncated: {brief(error)}") from error
    return next(iter(open_items[0]), None)


def _check_size(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise Error(f"the cascade is larger than the limit of {MAX_CHARACTERS >> 20} MB")


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Error(f"the file is nested more than {MAX_DEPTH} deep")
