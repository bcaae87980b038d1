"""Streams the records of an XML document, and extracts their features. Namespaces are ignored."""

from collections.abc import Iterator
from contextlib import nullcontext
from io import StringIO
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from cogwire.errors import InputError, format_unknown
from cogwire.formats.cell_text import normalize_cell
from cogwire.formats.number_parser import parse_number
from cogwire.io.text_files import open_text

MAX_DEPTH = 200
MAX_RECORD_ELEMENTS = 100_000  # a record is held in memory
MAX_PATH_LENGTH = 1000  # characters from a record to an element in it, which each of its ids repeats
MAX_SUGGESTED_TAGS = 100  # candidates for the "did you mean" hint


def read_records(path: Path | None, text: str, encoding: str, selector: str) -> Iterator[Element]:
    """Yield the elements whose path ends in `selector`, or else the root's children, in constant memory."""
    expected_tags = [_strip_namespace(tag) for tag in selector.strip("/. ").split("/") if tag]
    stack: list[Element] = []
    seen_tags: dict[str, None] = {}
    record, element_count, has_records = None, 0, False
    for event, element in _parse_events(path, text, encoding):
        if event == "start":
            element.tag = _strip_namespace(element.tag)
            element.attrib = {_strip_namespace(name): value for name, value in element.attrib.items()}
            stack.append(element)
            if record is None:
                tags = [ancestor.tag for ancestor in stack[-len(expected_tags) :]]
                is_record = tags == expected_tags if expected_tags else len(tags) == 2
                record, element_count = element if is_record else None, 0
                if not has_records and len(seen_tags) < MAX_SUGGESTED_TAGS:
                    seen_tags[element.tag] = None
            element_count += 1
            if element_count > MAX_RECORD_ELEMENTS or len(stack) > MAX_DEPTH:
                limits = f"{MAX_RECORD_ELEMENTS:,} elements, nested {MAX_DEPTH} deep"
                raise InputError(f"a record may have {limits}; set element to a smaller one", file=path)
            continue
        stack.pop()
        if element is record:
            yield element
            record, has_records = None, True
        if record is None and stack:
            stack[-1].remove(element)
    if expected_tags and not has_records:
        raise InputError(format_unknown("element", selector, seen_tags), file=path)


def _parse_events(path: Path | None, text: str, encoding: str) -> Iterator[tuple[str, Element]]:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import iterparse

    with open_text(path, encoding=encoding) if path else nullcontext(StringIO(text.strip())) as file:
        try:
            yield from iterparse(file, ("start", "end"))
        except DefusedXmlException:
            raise InputError("the XML declares entities; replace them by their text", file=path) from None
        except ParseError as error:
            message = f"this is not well-formed XML ({str(error).partition(':')[0]}); fix the syntax"
            line, column = error.position
            raise InputError(message, file=path, line=line, column=column + 1) from None


def _strip_namespace(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


def select_texts(record: Element, selector: str) -> list[str]:
    """Return the attribute values or element texts that a selector such as `part/@name` matches."""
    elements = [record]
    for step in selector.strip().split("/"):
        name = _strip_namespace(step.removeprefix("@"))
        if step.startswith("@"):
            return [element.attrib[name] for element in elements if name in element.attrib]
        if step not in (".", ""):
            elements = [child for parent in elements for child in parent if step == "*" or child.tag == name]
    return ["".join(element.itertext()) for element in elements]


def select_features(record: Element, id_path: str, value_path: str, keep_case: bool) -> dict[str, float]:
    ids = [normalize_cell(id, keep_case) for id in select_texts(record, id_path)]
    values = select_texts(record, value_path) if value_path else ["1"] * len(ids)
    if len(values) != len(ids):
        raise InputError(f"id selects {len(ids)} texts and value {len(values)}; give each id one value")
    features = {}
    for id, text in zip(ids, map(str.strip, values), strict=True):
        if (level := parse_number(text)) is None and text:
            raise InputError(f"value {text[:40]!r} is not a level; write a number such as 0.5")
        if id and level is not None:
            features[id] = level
    return features


def flatten_features(record: Element, label_selector: str, keep_case: bool) -> dict[str, float]:
    """Return a feature for every attribute, text and empty element of `record`, except the label."""
    features = {}
    stack, label_path = [(record, "")], label_selector.strip().removeprefix("./")
    while stack:
        element, prefix = stack.pop()
        if len(prefix) > MAX_PATH_LENGTH:
            raise InputError(f"tag path {prefix!r:.20}… has over {MAX_PATH_LENGTH:,} characters; set id")
        cells = [(f"{prefix}@{name}", text) for name, text in element.attrib.items()]
        for path, text in [*cells, (prefix.rstrip("/") or ".", element.text or "")]:
            if text.strip() and path != label_path:
                name = record.tag if path == "." else path.replace("@", "").replace("/", ".")
                features[f"{normalize_cell(name, keep_case)}={normalize_cell(text, keep_case)}"] = 1.0
        if prefix and not (len(element) or element.attrib or (element.text or "").strip()):
            features[normalize_cell(prefix.rstrip("/").replace("/", "."), keep_case)] = 1.0
        stack += [(child, f"{prefix}{child.tag}/") for child in reversed(element)]
    return features
