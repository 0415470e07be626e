"""Many episodes waiting on a model at once. One thread steps them all, so none need be thread-safe."""

import threading
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, suppress

from rollout_core.envs.isolation.process import Interrupted
from rollout_core.envs.protocol import Environment, EnvSpec
from rollout_core.models.client import ChatClient
from rollout_core.models.failures import KeyRefusedError, RequestCancelledError
from rollout_core.models.reply import Reply
from rollout_core.models.server import ModelServer
from rollout_core.probe.model_turn import action_of, notes_on
from rollout_core.probe.plan import Booking, sampling_of
from rollout_core.probe.record import Record
from rollout_core.probe.runner import Playthrough, opened

HANGS_BORNE = 3  # episodes of one environment in a row, after which the rest are not played


def play_with_model(
    bookings: Iterable[Booking], server: ModelServer, stop: threading.Event | None
) -> Generator[Record, None, None]:
    with ModelPlay(server, stop) as table:
        yield from table.play(bookings)


class ModelPlay(ExitStack):
    """Holds the client and the instances, which it closes at the end of its `with` block."""

    def __init__(self, server: ModelServer, stop: threading.Event | None) -> None:
        super().__init__()
        self._server, self._stop = server, stop or threading.Event()
        self._client = self.enter_context(ChatClient(server, self._stop))
        self._idle: defaultdict[str, list[Environment]] = defaultdict(list)
        self._waiting: dict[Future[Reply], tuple[EnvSpec, Playthrough]] = {}
        self._hangs: Counter[str] = Counter()
        self._refusal: KeyRefusedError | None = None

    def play(self, bookings: Iterable[Booking]) -> Iterator[Record]:
        """Episodes as they finish. A refused key starts no more, and is raised after those under way."""
        queue = (booking for booking in bookings if self._hangs[booking.problem.env] < HANGS_BORNE)
        while True:
            has_room = len(self._waiting) < self._server.concurrency
            going_on = not (self._stop.is_set() or self._refusal)
            booking = next(queue, None) if has_room and going_on else None
            if booking is None and not self._waiting:
                break
            with suppress(Interrupted, RequestCancelledError):
                spec, episode = self._begin(booking) if booking else self._take_next_reply()
                if episode.over:
                    self._idle[spec.id].append(episode.env)
                    self._hangs[spec.id] = self._hangs[spec.id] + 1 if episode.record.hung else 0
                    yield episode.record
                else:
                    asked = self._client.submit(episode.messages, seed=episode.rng.getrandbits(31))
                    self._waiting[asked] = spec, episode
        if self._refusal:
            raise self._refusal

    def _begin(self, booking: Booking) -> tuple[EnvSpec, Playthrough]:
        probe, problem, rollout, _ = booking
        idle = self._idle[problem.env]
        env = idle.pop() if idle else self.enter_context(opened(probe.spec))
        player = probe.player_name(self._server)
        episode = Playthrough(env, problem, player, rollout, with_goal=probe.with_goals)
        episode.record.sampling = sampling_of(self._server)
        return probe.spec, episode

    def _take_next_reply(self) -> tuple[EnvSpec, Playthrough]:
        done = wait(self._waiting, return_when=FIRST_COMPLETED).done
        answered = next(asked for asked in self._waiting if asked in done)  # the oldest, so that none starves
        spec, episode = self._waiting.pop(answered)
        failure = answered.exception()
        if isinstance(failure, RequestCancelledError):
            raise failure
        if isinstance(failure, KeyRefusedError):
            self._refusal = failure

        def choose() -> str:
            reply, record = answered.result(), episode.record
            action = action_of(reply, spec, record.opening)
            record.replies.append(notes_on(reply, action, record))
            return action

        episode.take_turn(choose)
        return spec, episode
