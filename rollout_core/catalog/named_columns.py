"""From a name to its column, for filters, sorting, curves and export alike.

Our own names win over a dump's fields, since they mean the same in every format: `step` is the
checkpoint's, whether the rows or the path gave it.
"""

from typing import TYPE_CHECKING

import numpy as np

from rollout_core.catalog.categories import Categories, categories_of
from rollout_core.catalog.codes import NONE, Floats, Mask
from rollout_core.index.field_kinds import FieldKind
from rollout_core.runs.conditions import find_field, read_condition
from rollout_core.runs.rules import has_binary_scores
from rollout_core.values import Scalar

if TYPE_CHECKING:
    from rollout_core.catalog.catalog import Catalog

OWN: dict[str, FieldKind] = {
    "run": "text",
    "step": "number",
    "env": "text",
    "success": "flag",
    "reward": "number",
    "score": "number",
    "turns": "number",
    "length": "number",
    "error": "flag",
    "truncated": "flag",
}
_BY_CHECKPOINT = ("run", "step")


def numbers(catalog: "Catalog", name: str) -> Floats:
    name = _spelled(catalog, name)
    if name in (*_BY_CHECKPOINT, "env"):
        return categories(catalog, name).numbers()
    values: Floats = getattr(catalog.columns, name) if name in OWN else catalog.field(name)
    return values


def categories(catalog: "Catalog", name: str) -> Categories:
    name = _spelled(catalog, name)
    if name not in OWN:
        return catalog.field_categories(name)
    if name in _BY_CHECKPOINT:
        codes, values = categories_of(getattr(checkpoint, name) for checkpoint in catalog.checkpoints)
        return Categories(codes[catalog.columns.checkpoint], values)
    if name == "env":
        codes, values = categories_of(catalog.envs)
        return Categories(codes[catalog.columns.env], values)
    column = numbers(catalog, name)
    distinct, codes = np.unique(column, return_inverse=True)
    known: list[Scalar] = distinct[~np.isnan(distinct)].tolist()
    return Categories(
        np.where(np.isnan(column), NONE, codes), [*map(bool, known)] if OWN[name] == "flag" else known
    )


def meeting(catalog: "Catalog", text: str) -> Mask:
    kinds = catalog.column_kinds
    if has_binary_scores(dump.info for dump in catalog.dumps):
        kinds |= {"score": "flag", "reward": "flag"}
    condition = read_condition(text, kinds)
    name = condition.field
    # `error == timeout` can only mean the dump's own words, since our column is yes or no.
    asks_for_words = kinds[name] != "text" and not condition.is_numeric and name in catalog.fields
    if name not in OWN or asks_for_words:
        verdicts = catalog.judged(condition)
    elif condition.is_numeric and kinds[name] != "text":
        verdicts = condition.judge_numbers(numbers(catalog, name))
    else:
        verdicts = categories(catalog, name).numbers(condition.judge)
    holds: Mask = verdicts == 1
    return holds


def _spelled(catalog: "Catalog", name: str) -> str:
    """Raises `UsageError`, with the nearest names, for one that is no column."""
    is_exact = name in OWN or name in catalog.fields or catalog.provided.offers(name)
    return name if is_exact else find_field(name, catalog.column_kinds)
