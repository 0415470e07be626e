"""RLLoggingBoard's rows: a prompt, a response and a reward, with many steps in one file."""

from rollout_core.formats import general_json
from rollout_core.formats.format import Format

_KEYS = {"prompt", "response", "reward", "step"}

FORMAT = Format(
    "rlloggingboard",
    lambda source: source.mostly(_KEYS.issubset),
    general_json.FORMAT.read,
    priority=20,
    score_field="reward",
)
