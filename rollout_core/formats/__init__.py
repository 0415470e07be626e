"""Rows to episodes: one module for each tool, saying what a file says.

`RowFormat` is for formats from outside, and keeps working in every later release.
"""

from rollout_core.formats.row_format import RowFormat

__all__ = ["RowFormat"]
