"""One name for each quantity that trainers log under names of their own."""

from typing import NamedTuple


class Quantity(NamedTuple):
    name: str
    title: str
    keys: tuple[str, ...]  # as verl, TRL and slime log it; of those in one log, the first is taken
    is_share: bool = False


QUANTITIES = {
    quantity.name: quantity
    for quantity in (
        Quantity(
            "entropy", "Entropy", ("actor/entropy", "actor/entropy_loss", "entropy", "train/entropy_loss")
        ),
        Quantity(
            "kl",
            "KL to the reference",
            ("actor/kl_loss", "actor/reward_kl_penalty", "critic/kl", "kl", "train/kl_loss"),
        ),
        Quantity("grad_norm", "Gradient norm", ("actor/grad_norm", "grad_norm")),
        Quantity(
            "clip_fraction",
            "Clipped tokens",
            ("actor/pg_clipfrac", "clip_ratio/region_mean", "train/pg_clipfrac"),
            is_share=True,
        ),
        Quantity("ppo_kl", "KL to the old policy", ("actor/ppo_kl", "train/ppo_kl")),
        Quantity("train_reward", "Training reward", ("critic/score/mean", "reward", "rollout/raw_reward")),
        Quantity(
            "response_length",
            "Response length",
            (
                "response_length/mean",
                "completions/mean_length",
                "completion_length",
                "rollout/response_len/mean",
            ),
        ),
        # These keys speak of clipping, but count responses that reached the length limit.
        Quantity(
            "truncated_share",
            "Truncated responses",
            ("response_length/clip_ratio", "completions/clipped_ratio", "rollout/truncated_ratio"),
            is_share=True,
        ),
    )
}


def spellings(key: str) -> tuple[str, str]:
    """transformers puts train/ before each key that it gives to TensorBoard."""
    return key, f"train/{key}"


def title_of(name: str) -> str:
    return QUANTITIES[name].title if name in QUANTITIES else name


def quantity_of(key: str) -> str | None:
    for quantity in QUANTITIES.values():
        if any(key in spellings(known) for known in quantity.keys):
            return quantity.name
    return None
