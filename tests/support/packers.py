"""Every compression that dumps may have, by the ending that it adds."""

import bz2
import gzip
import lzma

import zstandard

PACKERS = {".gz": gzip.compress, ".xz": lzma.compress, ".bz2": bz2.compress, ".zst": zstandard.compress}
