"""An Abaqus input file as its assembly places it.

meshio's reader ignores instances, keeps only the last block of nodes, and knows no thermal elements.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._errors import InputError, excerpt
from .blocks import KNOWN_CELLS, Block, Mesh
from .facets import Array

# The families of elements, whose names give the number of nodes, and the kind of cell for each number.
_FAMILIES = {
    r"(?:(?:DCC?|A?C|COH|EMC|Q)3D|SC)(\d+)": {
        **{4: "tetra", 10: "tetra", 5: "pyramid", 6: "wedge", 15: "wedge"},
        **dict.fromkeys((8, 20, 27), "hexahedron"),
    },
    r"(?:CP[ES]G?|CG?AX(?!A)|(?:DCC?|AC)(?:2D|AX)|(?:M|R|SFM)3D|D?S|STRI)(\d)": {
        **dict.fromkeys((3, 6), "triangle"),
        **dict.fromkeys((4, 8, 9), "quad"),
    },
    r"(?:T[23]D|R2D|DCC?1D)(\d)": {2: "line", 3: "line"},
}
_BEAMS = {r"^B[23][13]": "T3D2", r"^B[23]2": "T3D3"}
_WITHOUT_EXTENT = ("MASS", "ROTARYI", "HEATCAP", "SPRING", "DASHPOT", "CONN", "DCOUP")
_GENERATORS = ("SYSTEM", "NMAP", "NGEN", "NFILL", "NCOPY", "ELGEN", "ELCOPY")


class _Card(NamedTuple):
    keyword: str
    options: dict[str, str]
    rows: list[list[str]]

    def option(self, name: str) -> str:
        return self.options.get(name, "").upper()


def read_abaqus(path: Path) -> Mesh:
    parts: dict[str, list[_Card]] = {}
    instances: list[list[_Card]] = []
    scope = outer = list[_Card]()
    for card in _cards(path):
        if (card.keyword in _GENERATORS and card.rows) or card.option("SYSTEM") in ("C", "S"):
            raise InputError(
                f"{path.name} places nodes or elements with *{card.keyword}, which is not followed. "
                "Export it with every node's x, y and z written out."
            )
        if card.keyword == "PART":
            scope = parts.setdefault(card.option("NAME"), [])
        elif card.keyword == "INSTANCE":
            if card.option("PART") not in parts:
                raise InputError(
                    f"{path.name} places the part '{card.options.get('PART', '')}', but does not define it. "
                    "Export the whole model."
                )
            scope = [card, *parts[card.option("PART")]]
            instances.append(scope)
        elif card.keyword in ("END PART", "END INSTANCE"):
            scope = outer
        else:
            scope.append(card)
    bodies = [cards for cards in (*(instances or parts.values()), outer) if any(map(_holds_cells, cards))]
    if len(bodies) > 1:
        raise InputError(
            f"{path.name} holds {len(bodies)} instances or parts, which share no nodes where they touch. "
            "Merge them into one, or export only one."
        )
    if not bodies:
        raise InputError(f"{path.name} holds no *Element rows. Mesh the part before exporting it.")
    (body,) = bodies
    if body[0].keyword != "INSTANCE":
        return _mesh(body, [])
    mesh = _mesh(body, _sets_of(body[0].option("NAME"), outer))
    return mesh._replace(points=_placed(mesh.points, body[0].rows))


def _cards(path: Path) -> list[_Card]:
    cards = [_Card("", {}, [])]
    for line in _lines(path):
        fields = [field.strip().strip('"') for field in line.rstrip(", ").split(",")]
        if line.startswith("*"):
            options = {
                key.strip().upper(): value.strip(' "') for key, _, value in (f.partition("=") for f in fields)
            }
            cards.append(_Card(" ".join(fields[0][1:].upper().split()), options, []))
        else:
            cards[-1].rows.append(fields)
    return cards


def _lines(path: Path) -> Iterator[str]:
    """The filled lines of a file and of those that it includes, without comments."""
    text = re.sub(r"(?m)^(\*[^*].*,)\s*\n(?=\s*[A-Za-z])", r"\1", path.read_text("utf-8-sig", "replace"))
    for line in filter(None, map(str.strip, text.splitlines())):
        if not line.upper().startswith(("**", "*INCLUDE")):
            yield line
        if included := re.match(r'(?i)\*(?:include|node|element)\s*,.*?\binput\s*=\s*"?([^,"]+)', line):
            if not (other := path.parent / included[1]).is_file():
                raise InputError(f"{path.name} includes {other}, which does not exist. Put it there.")
            yield from _lines(other)


def _holds_cells(card: _Card) -> bool:
    return (
        card.keyword == "ELEMENT" and bool(card.rows) and not card.option("TYPE").startswith(_WITHOUT_EXTENT)
    )


def _sets_of(instance: str, assembly: list[_Card]) -> list[_Card]:
    """An assembly's sets, with those members that are in this instance or are sets themselves."""
    sets = []
    for card in assembly:
        if card.keyword in ("NSET", "ELSET") and card.option("INSTANCE") == instance:
            sets.append(card)
        elif (
            card.keyword in ("NSET", "ELSET")
            and not card.option("INSTANCE")
            and "GENERATE" not in card.options
        ):
            named = [field.upper() for row in card.rows for field in row if not field.isdigit()]
            sets.append(card._replace(rows=[[field.removeprefix(f"{instance}.") for field in named]]))
    return sets


def _mesh(body: list[_Card], assembly: list[_Card]) -> Mesh:
    nodes = {
        int(row[0]): _numbers(row[1:], 3) for card in body if card.keyword == "NODE" for row in card.rows
    }
    index = {label: n for n, label in enumerate(nodes)}
    node_sets, cell_sets = (_sets(body, assembly, *kind) for kind in (("NSET", "NODE"), ("ELSET", "ELEMENT")))
    blocks = []
    for card in filter(_holds_cells, body):
        kind, rows = _elements(card)
        labels = np.array(rows, np.intp)
        if absent := set(labels[:, 1:].ravel().tolist()) - set(index):
            raise InputError(f"An element names the node {min(absent)}, which no *Node row gives. Add it.")
        groups = {name: np.isin(labels[:, 0], members) for name, members in cell_sets.items()}
        blocks.append(Block(kind, np.vectorize(index.__getitem__)(labels[:, 1:]), groups))
    places = {
        name: np.array([index[n] for n in own if n in index], np.intp) for name, own in node_sets.items()
    }
    return Mesh(np.array(list(nodes.values())), blocks, places)


def _elements(card: _Card) -> tuple[str, list[list[str]]]:
    """A card's kind of cell, and for each element its label and its nodes, with the corners first."""
    name = card.option("TYPE")
    for beam, truss in _BEAMS.items():
        name = re.sub(beam, truss, name)
    for family, kinds in _FAMILIES.items():
        if (match := re.match(family, name)) and (count := int(match[1])) in kinds:
            break
    else:
        raise InputError(f"The mesh holds elements of the unknown type {name}. {KNOWN_CELLS}")
    rows: list[list[str]] = []
    for row in card.rows:
        if not rows or len(rows[-1]) > count:  # a long element runs over several lines
            rows.append([])
        # Only types such as C3D15V have more nodes than their name says. Elsewhere the next element began.
        elif len(rows[-1]) + len(row) > count + 1 and "V" not in name:
            break
        rows[-1] += row
    if len(rows[-1]) <= count:
        raise InputError(
            f"The element {rows[-1][0]} has {len(rows[-1]) - 1} nodes, but its type {card.option('TYPE')} "
            f"needs {count}. Complete its row."
        )
    # The middle node of a line stands between its ends.
    return kinds[count], [
        [*row[:2], row[count]] if kinds[count] == "line" else row[: count + 1] for row in rows
    ]


def _sets(body: list[_Card], assembly: list[_Card], keyword: str, member: str) -> dict[str, list[int]]:
    """The labels in each set. A name ignores letter case, and the assembly's hides the part's."""
    names: dict[str, str] = {}
    sets: dict[str, list[int]] = {}
    for cards in (body, assembly):
        own: dict[str, list[int]] = {}
        for card in (card for card in cards if card.keyword in (keyword, member) and keyword in card.options):
            names.setdefault(card.option(keyword), card.options[keyword])
            labels = own.setdefault(card.option(keyword), [])
            for row in _elements(card)[1] if card.keyword == member and _holds_cells(card) else card.rows:
                if "GENERATE" in card.options:
                    labels += range(int(row[0]), int(row[1]) + 1, int(row[2]) if row[2:] else 1)
                    continue
                for field in row[:1] if card.keyword == member else row:
                    labels += [int(field)] if field.isdigit() else (sets | own).get(field.upper(), [])
        sets |= own
    return {names[name]: labels for name, labels in sets.items()}


def _numbers(fields: list[str], count: int) -> list[float]:
    """The first `count` fields as floats. Abaqus takes an absent number for zero."""
    try:
        return [float(field.lower().replace("d", "e") or 0) for field in (*fields, *[""] * count)[:count]]
    except ValueError:
        raise InputError(
            f"The coordinates {excerpt(', '.join(fields))} are not all numbers. Correct them."
        ) from None


def _placed(points: Array, rows: list[list[str]]) -> Array:
    """The points of an instance: translated, and then rotated by degrees about an axis through two points."""
    from scipy.spatial.transform import Rotation

    points = points + _numbers(rows[0] if rows else [], 3)
    start, end, (angle,) = np.split(np.array(_numbers(rows[1] if rows[1:] else [], 7)), [3, 6])
    if not angle:
        return points
    turn = Rotation.from_rotvec(angle * (end - start) / np.linalg.norm(end - start), degrees=True)
    return start + turn.apply(points - start)
