"""An outcome as text, JSON, figures and a page.

`figures` and `page` are imported by name where needed: Matplotlib takes longer to load than a small fit.
"""

from .escaping import printable, spreadsheet_cell
from .summary import FORMAT, summarize
from .text import describe, listing
from .wording import failed

__all__ = ["FORMAT", "describe", "failed", "listing", "printable", "spreadsheet_cell", "summarize"]
