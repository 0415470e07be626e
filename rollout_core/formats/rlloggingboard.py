"""RLLoggingBoard's rows: a prompt, a response and a reward, with many steps in one file."""

from collections.abc import Iterator

from rollout_core.episode import Episode, TokenValues
from rollout_core.formats import general_json
from rollout_core.formats.dialects.chat import as_texts
from rollout_core.formats.format import Format
from rollout_core.formats.source import Source
from rollout_core.formats.token_lists import as_ids, lined_up
from rollout_core.values import as_list

_KEYS = {"prompt", "response", "reward", "step"}
_PER_TOKEN = ("logprobs", "ref_logprobs", "probs", "ref_probs", "values", "token_rewards")


def _read(source: Source) -> Iterator[Episode]:
    for episode in general_json.FORMAT.read(source):
        lists = {name: items for name in _PER_TOKEN if (items := as_list(episode.fields.get(name)))}
        tokens = as_list(episode.fields.get("response_tokens"))
        length = len(tokens or next(iter(lists.values()), ()))
        for name, items in lists.items():
            if len(items) != length:
                source.notes.remark(
                    f"Where {name} has not one value for each token, the Tokens tab omits it."
                )
        if length and source.detailed:
            ids = as_ids(tokens)
            texts = as_texts(tokens) if tokens and not ids else None
            episode.tokens = TokenValues(lined_up(lists, 0, length), ids or None, texts)
        yield episode


FORMAT = Format(
    "rlloggingboard",
    lambda source: source.mostly(_KEYS.issubset),
    _read,
    priority=20,
    score_field="reward",
    row_by_row=True,
)
