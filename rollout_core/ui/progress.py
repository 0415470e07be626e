"""A bar for work on many dumps that a page waits for."""

import time
from dataclasses import dataclass, field

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

_EVERY = 0.3  # seconds; work that is over sooner shows no bar


@dataclass(unsafe_hash=True)
class DumpProgress:
    """Bars with the same words are equal, so that a remembered result is found under a new bar."""

    doing: str
    place: DeltaGenerator = field(default_factory=st.empty, compare=False)
    _drawn: float = field(default_factory=time.monotonic, compare=False)

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() - self._drawn > _EVERY:
            self._drawn = time.monotonic()
            self.place.progress(done / total, f"{self.doing}: {done:,} of {total:,} dumps.")

    def clear(self) -> None:
        self.place.empty()
