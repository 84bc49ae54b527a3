"""What a fit returns, and its form on disk."""

from .directory import check_directory
from .files import write_file
from .result import Result, load, load_result, outcome_of

__all__ = ["Result", "check_directory", "load", "load_result", "outcome_of", "write_file"]
