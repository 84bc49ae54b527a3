"""The geometry of a part. Only `drawing` and `meshes`, which make a region, need the `shapes` extra."""

from .parts import Part
from .region import Patch, Region

__all__ = ["Part", "Patch", "Region"]
