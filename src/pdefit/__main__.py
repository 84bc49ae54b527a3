"""`python -m pdefit` is the `pdefit` command."""

from ._cli import main

main()
