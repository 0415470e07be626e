"""An episode as escaped HTML or as terminal text."""
