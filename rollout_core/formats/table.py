"""Any Parquet, Arrow or CSV file with chat messages in some column, or with a prompt and a response."""

from rollout_core.formats import general_json
from rollout_core.formats.source import Source


def _claims(source: Source) -> bool:
    return source.container.kind == "table" and general_json.FORMAT.claims(source)


FORMAT = general_json.FORMAT._replace(name="table", claims=_claims, priority=25)
