"""The checks on a finished fit, each in plain words with what to do next."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .._classical import cross_check
from .._inference.misfit import percent, rough
from .._inference.noise import CLEAN
from .._notation import State, find
from .._pinn.blocks import Weighted
from .._pinn.places import scatter
from .._problem import free_edges
from .._records import Array, Check, Estimate, Trace
from .identify import Identified
from .polished import Polished
from .settling import Ending
from .uncertainty import Uncertainty, biased_sensors

_UNMET = 0.05  # of the size of an equation's terms


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def convergence(ending: Ending) -> Check:
    settled = "The estimates have settled." if len(ending.change) else "The solution has settled."
    return Check(
        "converged",
        "error",
        not ending.trouble,
        f"Not converged. {ending.trouble}" if ending.trouble else settled,
    )


def fresh_points(polished: Polished) -> tuple[Check, float]:
    """The equations and conditions at points that no step has seen, beside the size of their own terms."""
    totals: dict[str, Array] = {}
    for block, residual in zip(polished.fresh.blocks, polished.fresh.residuals, strict=True):
        sheet = block.sheet
        _, tables = Weighted(sheet, block.weight, polished.chart).evaluated(polished.point)
        sizes = sheet.magnitudes(tables) * block.weight
        for term, span in zip(sheet.terms, sheet.spans, strict=True):
            # Mean sizes, not mean squares: a corner where the conditions disagree is small but tall.
            # The last entry is the residual that would make the states wrong by their whole spread.
            parts = np.abs(residual[span]).sum(), sizes[span].sum(), term.count**0.5
            least = 0.1 if term.kind == "equations" else 3.0
            totals[term.text] = totals.get(term.text, 0.0) + np.array(
                [parts[0], max(parts[1], least * parts[2])]
            )
    shares = {text: float(np.nan_to_num(left / size, nan=np.inf)) for text, (left, size) in totals.items()}
    text, share = max(shares.items(), key=lambda item: item[1])
    if share < _UNMET:
        return Check(
            "equation", "error", True, f"The equation holds at fresh points, to {share:.1e} of its terms."
        ), share
    subject = f"'{text}'" if text else "Continuity between the time windows"
    message = (
        f"{subject} is unmet at fresh points, by {percent(min(share, 1e4))} of its terms. "
        "Check that the conditions agree with the equation and the readings, "
        "and that the solution stays finite; or shorten the domain."
    )
    return Check("equation", "error", False, message), share


def identifiability(found: Identified) -> Check:
    if not found.unfixed:
        return Check("identifiable", "error", True, "The readings fix every unknown.")
    if found.companions:
        message = f"Only a prior separates {listed(found.unfixed)} from {listed(found.companions)}."
    elif len(found.unfixed) > 1:
        message = f"The readings cannot separate {listed(found.unfixed)}."
    else:
        message = f"The readings do not fix {found.unfixed[0]}."
    if found.combinations:
        message += f" They do fix {listed(found.combinations)}."
    remedy = (
        " Make one a constant, give it a prior, or add a condition or an experiment that tells them apart."
    )
    lone = " Make it a constant, give it a prior, or add readings that depend on it."
    return Check(
        "identifiable",
        "error",
        False,
        message + (remedy if len(found.unfixed + found.companions) > 1 else lone),
    )


def noise_checks(
    polished: Polished, doubt: Uncertainty, traces: Sequence[Trace], place: Callable[[], str]
) -> Iterator[Check]:
    unknowns, correlation = polished.shape.unknowns, doubt.spread.correlation
    noticeable = polished.misfit > CLEAN
    widening = max(doubt.widening[: len(unknowns.constants)], default=1.0)
    widened = f" The intervals are up to {rough(widening)} times wider for it." if widening > 1.05 else ""
    if noticeable and correlation > 0.2:
        message = (
            f"Residuals are correlated in time ({correlation:.2f} from one reading to the next)."
            f"{widened} {place()}"
        )
        yield Check(
            "independent_residuals",
            "warning",
            False,
            f"{message} A missing term or slow noise would do this.",
        )
    if noticeable and biased_sensors(polished, 0.0) and not unknowns.offsets:
        trace = max(
            traces, key=lambda t: abs(np.median(t.fitted - t.values)) / t.noise * len(t.values) ** 0.5
        )
        bias = float(np.median(trace.values - trace.fitted))
        message = (
            f"Sensors disagree: '{trace.name}' most, "
            f"reading {rough(abs(bias))} {'above' if bias > 0 else 'below'} the model. "
            "Check its position and calibration; if sensors have offsets of their own, set offsets = true."
        )
        yield Check("sensor_bias", "warning", False, message)
    if doubt.leverage:
        shifts = (doubt.leverage.shared - polished.point.shared)[:, : len(unknowns.constants)]
        shifts /= np.sqrt(np.diag(doubt.spread.covariance))[: len(unknowns.constants)]
        group, index = np.unravel_index(np.argmax(np.abs(shifts)), shifts.shape)
        values = doubt.leverage.shared[:, index] * unknowns.scale[index]
        message = (
            f"Leaving out one sensor at a time moves {list(unknowns.constants)[index]} "
            f"between {values.min():.4g} and {values.max():.4g}, and the intervals allow for that. "
            f"{doubt.leverage.names[group]} matters most: check its position and calibration."
        )
        yield Check("sensor_leverage", "warning", False, message)
    if spiked := [trace for trace in traces if trace.spikes.any()]:
        places = [
            f"'{trace.name}'" + "".join(f" {name} = {at[row]:g}" for name, at in trace.points.items())
            for trace in spiked
            for row in np.flatnonzero(trace.spikes)[:5]
        ]
        count = sum(int(trace.spikes.sum()) for trace in spiked)
        more = f" and {count - 5} more, marked in the traces" if count > 5 else ""
        message = f"Set aside as {'a spike' if count == 1 else 'spikes'}: {'; '.join(places[:5])}{more}."
        yield Check("spikes", "warning", False, f'{message} To keep them, set noise_model = "plain".')


def bound_checks(polished: Polished, params: dict[str, Estimate]) -> Iterator[Check]:
    for name, found in params.items():
        unknown = polished.shape.unknowns.declared[name]
        near = max(0.1 * (found.stderr or 0.0), 1e-6 * abs(found.value))
        for side, bound in (("min", unknown.min), ("max", unknown.max)):
            if abs(found.value - bound) <= near:
                message = f"{name} is at its bound, {side} = {bound:g}. Widen it if the value may lie beyond."
                yield Check("bounds", "warning", False, message)


def model_checks(polished: Polished) -> Iterator[Check]:
    runs = polished.shape.runs
    if edges := list(dict.fromkeys(edge for run in runs for edge in free_edges(run.model, run.domain))):
        message = f"No condition was given for {'; '.join(edges)}: inferred from the readings."
        yield Check("inferred_edges", "warning", True, message)
    exprs = [r.expr for run in runs for r in (*run.model.equations, *run.model.conditions)]
    anchored = {
        s.name
        for e in (*exprs, *(s.expr for run in runs for s in run.series))
        for s in find(e, State)
        if not s.by
    }
    if loose := [state for state in runs[0].model.states if state not in anchored]:
        message = (
            f"Only derivatives of {listed(loose)} matter here, so its level is arbitrary. "
            "The unknowns are unaffected. To fix the level, add a condition at one point."
        )
        yield Check("hidden_states", "warning", False, message)


def classical_check(polished: Polished) -> Iterator[Check]:
    """The first experiment solved again by the classical simulator, where that can run it."""
    shape, unknowns = polished.shape, polished.shape.unknowns
    values = polished.point.shared * unknowns.scale

    def function(name: str) -> Callable[[tuple[int, ...], list[Array]], Array]:
        def at(orders: tuple[int, ...], arguments: list[Array]) -> Array:
            arguments = list(np.broadcast_arrays(*arguments))
            design = unknowns.splines[name].design(orders, [argument.ravel() for argument in arguments])
            return (values[unknowns.coefficients[name]] @ design).reshape(arguments[0].shape)

        return at

    run, frame = shape.runs[0], shape.frames[0]
    points = scatter(frame.axes, 200, np.random.default_rng(0))
    found = cross_check(
        run, unknowns.values(polished.point.shared), {n: function(n) for n in unknowns.splines}, points
    )
    if found:
        ours = polished.trained(0).values(points)
        theirs = np.array([found[0][state] for state in frame.states])
        size = np.maximum(theirs.std(axis=1), 1e-2 * np.array(frame.spread))
        share = float(np.max(np.sqrt(np.mean((ours - theirs) ** 2, axis=1)) / size))
        agrees = share < max(0.01, 0.5 * polished.misfit, 5 * found[1])
        verb = "agrees to" if agrees else "differs by"
        message = f"A classical solver, given the same values, {verb} {share:.1e} of the signal."
        remedy = (
            ""
            if agrees
            else " Unless the solution is very sensitive, as in chaos, distrust it between the readings."
        )
        yield Check("cross_check", "warning" if run.series else "error", agrees, message + remedy)
