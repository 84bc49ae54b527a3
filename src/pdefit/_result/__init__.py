"""What a fit returns, and its form on disk."""

from .result import Result, load

__all__ = ["Result", "load"]
