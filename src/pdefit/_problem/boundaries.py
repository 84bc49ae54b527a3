"""Where on a region's boundary each condition holds."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .._errors import InputError, excerpt, suggestion
from .._notation import Expr, Number, Scope, State, find, fix, free_coordinates, parse
from .._region import Patch, Region
from .model import Relation, condition, needs_boundary, plain_names, release

WHOLE, REST = "boundary", "rest"


def named_patch(region: Region, names: Iterable[str]) -> Patch:
    known = {WHOLE: region.whole.mask, **region.boundaries}
    mask = ~region.whole.mask
    for name in names:
        if name not in known:
            raise InputError(
                f"the region has no boundary '{name}'.{suggestion(name, known)} "
                f"Its boundaries are {excerpt(', '.join(known), 400)}."
            )
        mask |= known[name]
    return Patch(region, mask)


def conditions_on(region: Region, texts: Sequence[str], scope: Scope) -> list[Relation]:
    placed = [_placed(region, text, scope) for text in texts]
    conditions = []
    for relation, takes_rest in placed:
        if takes_rest and relation.patch:
            rest = region.whole.mask.copy()
            for other, _ in placed:
                if other.patch and _states(other.expr) & _states(relation.expr):
                    rest &= ~other.patch.mask
            relation = replace(relation, patch=Patch(region, rest | relation.patch.mask))
        if not relation.patch or relation.patch.mask.any():
            conditions.append(relation)
    _refuse_overlaps(conditions)
    return conditions


def _placed(region: Region, text: str, scope: Scope) -> tuple[Relation, bool]:
    """The condition on the boundaries that it names, and whether it also takes what the others leave."""
    plain = plain_names(text)
    parsed = parse(plain, scope, relation=True)
    where = f"In {excerpt(text)}:"
    spatial = [{c: p[c] for c in region.coordinates if c in p} for p in parsed.positions]
    planes = [place for place in spatial if 0 < len(place) < len(region.coordinates)]
    if not parsed.boundaries and not (planes and find(parsed.expr, State)):
        if needs_boundary(parsed, scope):
            raise InputError(f"{where} the normal needs a boundary. Name it, as in u_n({WHOLE}) = 0.")
        if not parsed.positions and find(parsed.expr, State):
            raise InputError(f"{where} say where it holds, as in u({WHOLE}) = 0 or u(t=0) = 0.")
        return replace(condition(plain, scope), text=text), False
    if len(parsed.boundaries) + len(list(filter(None, spatial))) > 1 or len(parsed.positions) > 1:
        raise InputError(
            f"{where} a condition in a [region] holds at one place. Name a part of a boundary in "
            "[region.boundaries], and list several boundaries in one call, as in u(left, right) = 0."
        )
    names = parsed.boundaries[0] if parsed.boundaries else frozenset()
    expr = fix(parsed.expr, parsed.positions[0]) if parsed.positions else parsed.expr
    try:
        if planes:
            patch, expr = _in_plane(region, planes[0]), release(expr, planes[0])
        else:
            patch = named_patch(region, sorted(names - {REST}))
    except InputError as error:
        raise InputError(f"{where} {error}") from None
    varying = {*region.coordinates, *free_coordinates(expr, scope.coordinates)}
    free = tuple(name for name in scope.coordinates if name in varying)
    others = tuple({c: at for c, at in p.items() if c not in region.coordinates} for p in parsed.positions)
    return Relation(text, expr, free, others, patch), REST in names


def _in_plane(region: Region, place: dict[str, Expr]) -> Patch:
    levels = {name: (at.value, at.value) for name, at in place.items() if isinstance(at, Number)}
    mask = region.lying_in(levels)
    if len(levels) < len(place) or not mask.any():
        raise InputError(
            "no flat part of the region's boundary lies there. Name a boundary in place of the position: "
            f"{excerpt(', '.join([WHOLE, *region.boundaries]), 400)}."
        )
    return Patch(region, mask)


def _states(expr: Expr) -> set[str]:
    return {state.name for state in find(expr, State)}


def _refuse_overlaps(conditions: Sequence[Relation]) -> None:
    """Refuse two values, or two fluxes, of a state on one part of the boundary. One of each is fine."""

    def subject(relation: Relation) -> tuple[object, ...]:
        states = find(relation.expr, State)
        return _states(relation.expr), max((len(s.by) for s in states), default=0), {s.at for s in states}

    for a, b in itertools.combinations(conditions, 2):
        if a.patch and b.patch and len(_states(a.expr)) == 1 and subject(a) == subject(b):
            shared = Patch(a.patch.region, a.patch.mask & b.patch.mask)
            if shared.mask.any():
                raise InputError(
                    f"{excerpt(a.text)} and {excerpt(b.text)} both hold on {shared.describe()}. "
                    f"Keep them apart; '{REST}' names all that the other conditions leave."
                )
