"""The audit's second process. It answers in a file, since an environment may print."""

import json
import sys
from pathlib import Path

from rollout_core.envs.registry import load_registry
from rollout_core.probe.replay import replay, saved_rows

if __name__ == "__main__":
    probe, answer, *sources = sys.argv[1:]
    results = replay(saved_rows(Path(probe)), load_registry(sources).specs)
    Path(answer).write_text(json.dumps([mismatch and mismatch.detail for mismatch in results]))
