"""The values that a row has for each token, named for people, with the range that colours them."""

from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from rollout_core.catalog.columns import Floats
from rollout_core.formats.tokens import Tokens

# By verl's and RAGEN's tensor names, in the order offered. Other tensors follow under their own names.
_MEANINGS = MappingProxyType(
    {
        "old_log_probs": "Log-probability",
        "rollout_log_probs": "Log-probability at rollout",
        "ref_log_prob": "Reference log-probability",
        "entropys": "Entropy",
        "entropy": "Entropy",
        "advantages": "Advantage",
        "response_mask": "Loss mask",
        "loss_mask": "Loss mask",
        "token_level_rewards": "Reward",
        "token_level_scores": "Reward before penalties",
        "rm_scores": "Reward",
        "values": "Value",
        "returns": "Return",
    }
)
_FULL_COLOUR = 0.98  # quantile of the sizes, so that one outlier does not wash out the rest


class Series(NamedTuple):
    label: str
    values: Floats  # shape [tokens]; NaN where there is none
    low: float  # the values that get the strongest colours; `low` <= 0 <= `high`
    high: float
    mean: float | None  # over the tokens that the model generated
    total: float | None


def series_names(tokens: Tokens) -> list[str]:
    names = [name for name in _MEANINGS if name in tokens.values]
    return names + [name for name in tokens.values if name not in _MEANINGS]


def series_label(name: str) -> str:
    return f"{_MEANINGS[name]} ({name})" if name in _MEANINGS else name


def series_of(tokens: Tokens, name: str) -> Series:
    values = np.where(np.isfinite(tokens.values[name]), tokens.values[name], np.nan)
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    limit = float(np.quantile(sizes, _FULL_COLOUR, method="higher")) if len(sizes) else 0.0
    own = values[tokens.generated & ~np.isnan(values)]
    return Series(
        _MEANINGS.get(name, name),
        values,
        -limit if (values < 0).any() else 0.0,
        limit if (values > 0).any() else 0.0,
        float(own.mean()) if len(own) else None,
        float(own.sum()) if len(own) else None,
    )
