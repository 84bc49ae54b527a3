"""A saved fit as a problem again: to read anything from, or to solve for other times and conditions."""

from .asking import Answer, answer
from .columns import read_columns
from .solving import solved

__all__ = ["Answer", "answer", "read_columns", "solved"]
