"""The values that a row has for each token, named for people, with the range that colours them."""

from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from rollout_core.catalog.codes import Floats
from rollout_core.episode import TokenValues
from rollout_core.formats.tokens import Tokens

# By the trainers' names, in the order offered. Others follow under their own names.
_MEANINGS = MappingProxyType(
    {
        "old_log_probs": "Log-probability",
        "logprobs": "Log-probability",
        "log_probs": "Log-probability",
        "generation_logprobs": "Log-probability at rollout",
        "rollout_log_probs": "Log-probability at rollout",
        "ref_log_prob": "Reference log-probability",
        "ref_logprobs": "Reference log-probability",
        "ref_log_probs": "Reference log-probability",
        "entropys": "Entropy",
        "entropy": "Entropy",
        "advantages": "Advantage",
        "response_mask": "Loss mask",
        "loss_mask": "Loss mask",
        "token_level_rewards": "Reward",
        "token_rewards": "Reward",
        "token_level_scores": "Reward before penalties",
        "rm_scores": "Reward",
        "values": "Value",
        "returns": "Return",
    }
)
NO_ID = -1
_FULL_COLOUR = 0.98  # quantile of the sizes, so that one outlier does not wash out the rest


class Series(NamedTuple):
    label: str
    values: Floats  # shape [tokens]; NaN where there is none
    low: float  # the values that get the strongest colours; `low` <= 0 <= `high`
    high: float
    mean: float | None  # over the tokens that the model generated
    total: float | None


def recorded_tokens(recorded: TokenValues) -> Tokens | None:
    """In the shape of a tensor's row. Where the dump has no ids, they are `NO_ID`."""
    length = max(map(len, [recorded.ids or (), recorded.texts or (), *recorded.values.values()]))
    if not length:
        return None
    after_prompt = np.arange(length) >= recorded.prompt_length
    return Tokens(
        np.array(recorded.ids, dtype=np.int64) if recorded.ids else np.full(length, NO_ID),
        recorded.prompt_length,
        after_prompt if recorded.generated is None else np.array(recorded.generated, dtype=bool),
        {name: np.array(values, dtype=float) for name, values in recorded.values.items()},
    )


def series_names(tokens: Tokens) -> list[str]:
    names = [name for name in _MEANINGS if name in tokens.values]
    return names + [name for name in tokens.values if name not in _MEANINGS]


def series_label(name: str) -> str:
    return f"{_MEANINGS[name]} ({name})" if name in _MEANINGS else name


def series_of(tokens: Tokens, name: str) -> Series:
    values = np.where(np.isfinite(tokens.values[name]), tokens.values[name], np.nan)
    if not name.endswith("_mask"):  # elsewhere a 0 only fills the place, and would read as certainty
        values[~tokens.generated & (values == 0)] = np.nan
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
