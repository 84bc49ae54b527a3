"""An outcome as one HTML page that needs nothing beside it."""

import json
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .._records import Outcome
from .._units import pretty
from .escaping import printable
from .rounding import estimate_cells
from .traces import Curves
from .typeset import typeset
from .wording import estimate_tables, facts, failures, noise_level, verdict

_MOST_ROWS = 2000  # of the table of sensors; result.json has them all


def page(outcome: Outcome, curves: Curves) -> str:
    # Matplotlib loads here, so that a notebook's summary does not wait for it.
    from matplotlib import style

    with style.context("default"):  # the user's own settings may ask for LaTeX, or for a dark page
        return _page(outcome, curves)


def _page(outcome: Outcome, curves: Curves) -> str:
    from .figures import figures
    from .viewers import base64_text, films, zoomable

    pictures = {
        section: [
            {
                "alt": picture.get_label(),
                "wide": picture.get_figwidth() > 6,
                "png": base64_text(picture.encoded()),
            }
            for picture in named.values()
        ]
        for section, named in figures(outcome, curves).items()
    }
    versions = [f"{name} {version(name)}" for name in ("pdefit", "jax", "numpy", "scipy")]
    return _render(
        "page.html",
        outcome,
        pictures=pictures,
        films=films(outcome),
        zoomable=zoomable(outcome.traces, curves),
        sensors=outcome.traces[:_MOST_ROWS],
        software=", ".join([*versions, f"Python {platform.python_version()}"]),
    )


def summary_html(outcome: Outcome) -> str:
    """The verdict and the estimates alone, to sit inside another page."""
    return _render("summary.html", outcome)


def _render(template: str, outcome: Outcome, **context: Any) -> str:
    shared = {
        "verdict": verdict(outcome),
        "failures": failures(outcome),
        "facts": facts(outcome),
        "tables": estimate_tables(outcome),
    }
    return _templates().get_template(template).render(outcome=outcome, **shared, **context)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "typeset": typeset,
        "cells": estimate_cells,
        "noise": noise_level,
        "unit": pretty,
        "json": _json,
    }
    return environment


def _json(value: Any) -> Markup:
    lines = json.dumps(value, indent=2, ensure_ascii=False, default=str).split("\n")
    return Markup("\n").join(map(printable, lines))
