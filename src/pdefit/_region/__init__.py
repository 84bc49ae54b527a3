"""The geometry of a part. Only `drawing` and `meshes`, which make a region, need the `shapes` extra."""

from .region import Patch, Region

__all__ = ["Patch", "Region"]
