"""How probes are played, as `serve` and the environment commands are told on the command line."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import NamedTuple

from rollout_core.models.server import CONCURRENCY, TIMEOUT, ModelServer, server_at

STEP_TIMEOUT = 60  # seconds


class ProbeOptions(NamedTuple):
    """Each field is named after its flag."""

    temperature: float | None = None
    max_tokens: int | None = None
    rollouts: int = 1
    timeout: float = TIMEOUT
    concurrency: int = CONCURRENCY
    step_timeout: float = STEP_TIMEOUT

    def server(self, endpoint: str | None, model: str | None) -> ModelServer | None:
        """Raises `UsageError` for a wrong endpoint, or one of the two without the other."""
        server = server_at(endpoint, model)
        return server and server._replace(
            concurrency=self.concurrency,
            timeout=self.timeout,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
        )

    def words(self) -> list[str]:
        """The flags that give these options again."""
        given = {name: value for name, value in self._asdict().items() if value != self._field_defaults[name]}
        return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


def probe_options_of(args: Namespace) -> ProbeOptions:
    """Options that a command does not take keep their defaults."""
    return ProbeOptions(**{name: getattr(args, name) for name in ProbeOptions._fields if name in args})


def add_environment_options(parser: ArgumentParser) -> None:
    add_envs_option(parser)
    parser.add_argument(
        "--endpoint",
        metavar="URL",
        help="an OpenAI-compatible server for the model policy; its key is read from OPENAI_API_KEY",
    )
    parser.add_argument("--model", metavar="NAME", help="the model to ask for at that server")


def add_envs_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--envs",
        action="append",
        default=[],
        metavar="SPEC",
        help="add environments: module:attribute, gymnasium:ID, textarena:ID, reasoning_gym, shop_rlve or "
        "ecom_rlve (may be repeated)",
    )


def add_probe_options(parser: ArgumentParser) -> None:
    add_request_options(parser)
    add_rollouts_option(parser)
    add_step_timeout_option(parser)


def add_rollouts_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--rollouts",
        type=at_least(1),
        default=1,
        metavar="N",
        help="episodes for each problem of a probe; 2 or more measure the share with a gradient (default: 1)",
    )


def add_request_options(parser: ArgumentParser) -> None:
    parser.add_argument("--temperature", type=_temperature, help="of the model (default: the server's)")
    parser.add_argument(
        "--max-tokens",
        type=at_least(1),
        metavar="N",
        help="in one reply of the model (default: the server's)",
    )
    parser.add_argument(
        "--timeout",
        type=_seconds,
        default=TIMEOUT,
        metavar="SECONDS",
        help="for one request to the model (default: %(default)s)",
    )
    parser.add_argument(
        "--concurrency",
        type=at_least(1),
        default=CONCURRENCY,
        metavar="N",
        help="requests to the model at once (default: %(default)s)",
    )


def add_step_timeout_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--step-timeout",
        type=_seconds,
        default=STEP_TIMEOUT,
        metavar="SECONDS",
        help="for one call to an environment of your own, such as its step (default: %(default)s)",
    )


def at_least(minimum: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise ArgumentTypeError(f"must be a whole number, {minimum} or more, not {text!r}")
        return int(text)

    return whole_number


def _seconds(text: str) -> float:
    if not 0 < _number(text) <= 1e6:
        raise ArgumentTypeError(f"must be a number of seconds above 0, and at most 1000000, not {text!r}")
    return float(text)


def _temperature(text: str) -> float:
    if not 0 <= _number(text) < math.inf:
        raise ArgumentTypeError(f"must be a number, 0 or more, not {text!r}")
    return float(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
