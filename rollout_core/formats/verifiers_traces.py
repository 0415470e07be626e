"""The `traces.jsonl` that verifiers writes from release 0.4, and prime-rl at every step."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rollout_core.containers.container import Row
from rollout_core.episode import Episode, Message, TokenValues
from rollout_core.formats.dialects.calls import agent_note, new_chat_note
from rollout_core.formats.dialects.chat import as_messages, as_text
from rollout_core.formats.endings import error_text, expected_in, expected_text
from rollout_core.formats.format import Format, SideFile
from rollout_core.formats.notes import ReaderNotes
from rollout_core.formats.placement import Placement
from rollout_core.formats.source import Source
from rollout_core.formats.token_lists import as_ids
from rollout_core.formats.user_metrics import mean_of, numbered_apart, success_among, total_of
from rollout_core.values import as_id, as_label, as_list, as_mapping, as_number, as_step, digest, without

_PRIME_FOLDERS = re.compile(r"(/rollouts)?/step_(\d+)/(train|eval)/(?:all|effective)$")
_LIMITS = (
    *("max_turns", "max_input_tokens", "max_output_tokens", "max_total_tokens"),
    *("compaction_failed", "context_length"),
)
_SAMPLED_VALUES = ("logprobs", "trainer_logprobs", "reference_logprobs", "advantages", "entropies")

_Object = Mapping[str, Any]


def _is_episode(row: Row) -> bool:
    return isinstance(row.get("traces"), list) and "task" in row and "ok" in row


def _read(source: Source) -> Iterator[Episode]:
    placement = source.notes.placement = _placement(source)
    for place, row in source.rows(_is_episode):
        traces = _objects(row["traces"])
        # A judge or a simulated user is an agent too, but is not trained and has no rewards.
        trained = [trace for trace in traces if _agent(trace).get("trainable") is not False] or traces
        task = as_mapping(row["task"])
        data, env_info = as_mapping(task.get("data")), as_mapping(row.get("env"))
        env = as_label(env_info.get("name") or env_info.get("id"))
        fields = _fields(row, traces, trained)
        # An episode may start some steps before the one that trains on it, which the folder names.
        started = as_step(as_mapping(as_mapping(row.get("run")).get("work")).get("step"))
        yield Episode(
            step=None if placement else started,
            env=env,
            group=as_id(as_mapping(row.get("group")).get("id")),
            problem=_problem(env, task, data),
            expected=expected_text(data.get("answer")) or expected_in(data),
            success=success_among(source.notes, fields, "rewards", "metrics"),
            score=_score(trained, source.notes),
            error=_error(row, traces),
            truncated=_truncated(row, trained),
            turns=sum(node.get("sampled") is True for trace in trained for node in _nodes(trace)),
            messages=_transcript(traces, trained) or _prompt(data),
            tokens=_tokens(trained[0]) if trained and source.detailed else None,
            fields=fields,
            rows=(place,),
        )


def _placement(source: Source) -> Placement | None:
    match = _PRIME_FOLDERS.search(source.path.parent.as_posix())
    return match and Placement(levels=4 if match[1] else 3, split=match[3], step=int(match[2]))


def _objects(value: Any) -> list[_Object]:
    return list(map(as_mapping, as_list(value)))


def _nodes(trace: _Object) -> list[_Object]:
    return _objects(trace.get("nodes"))


def _agent(trace: _Object) -> _Object:
    return as_mapping(trace.get("agent"))


def _name(trace: _Object) -> str:
    return as_label(_agent(trace).get("name")) or "agent"


def _problem(env: str | None, task: _Object, data: _Object) -> str | None:
    """A key may be a mere row number, so the question must agree too."""
    key = as_label(task.get("key") or task.get("hash") or data.get("idx"))
    asked = as_text(data.get("prompt") or without(data, "system_prompt") or None)
    return digest(env or "", key or "", asked) if key or asked else None


def _prompt(data: _Object) -> list[Message]:
    return as_messages(data.get("system_prompt"), "system") + as_messages(data.get("prompt"))


def _parts(trace: _Object, key: str) -> dict[str, Any]:
    """Each reward's score or weight. A reward that was not computed is null."""
    rewards = as_mapping(trace.get("rewards")).items()
    return {name: part.get(key) if isinstance(part, dict) else None for name, part in rewards}


def _total(trace: _Object) -> float | None:
    weights = _parts(trace, "weight")
    return total_of(
        number * (1.0 if (weight := as_number(weights[name])) is None else weight)
        for name, score in _parts(trace, "score").items()
        if (number := as_number(score)) is not None
    )


def _score(trained: Sequence[_Object], notes: ReaderNotes) -> float | None:
    totals = [total for total in map(_total, trained) if total is not None]
    if totals:
        notes.remark("verifiers stores no total: the reward is our sum of score × weight over its rewards.")
    if len(totals) > 1:
        notes.remark("With several trained agents, the reward is their mean. Each one's is under agents.")
    return mean_of(totals)


def _fields(row: Row, traces: Sequence[_Object], trained: Sequence[_Object]) -> dict[str, Any]:
    fields = without(row, "traces")
    if len(trained) == 1:
        fields |= _trace_fields(trained[0])
    if len(traces) > 1:
        names = numbered_apart(map(_name, traces))
        fields["agents"] = {
            name: {"reward": _total(trace), **_trace_fields(trace)}
            for name, trace in zip(names, traces, strict=True)
        }
    return fields


def _trace_fields(trace: _Object) -> dict[str, Any]:
    calls = _objects(trace.get("calls"))
    return {
        "rewards": _parts(trace, "score"),
        "weights": _parts(trace, "weight"),
        **{key: trace[key] for key in ("metrics", "info", "stop_condition", "tools") if trace.get(key)},
        **{key: calls[-1][key] for key in ("model", "finish_reason") if calls and key in calls[-1]},
    }


def _error(row: Row, traces: Sequence[_Object]) -> str | None:
    """`errors` also keeps those of attempts that were tried again, so only `ok` tells."""
    if row.get("ok") is not False:
        return None
    failed = [part for part in (row, *traces) if part.get("ok") is False]
    errors = [as_mapping(errors[-1]) for part in failed if (errors := as_list(part.get("errors")))]
    texts = (
        ": ".join(as_text(error[key]) for key in ("type", "message") if error.get(key)) for error in errors
    )
    return next(filter(None, map(error_text, texts)), "timeout" if row.get("is_timeout") else "ok: false")


def _truncated(row: Row, trained: Sequence[_Object]) -> bool | None:
    if row.get("is_timeout") is True or any(map(_was_cut, trained)):
        return True
    return False if trained else None


def _was_cut(trace: _Object) -> bool:
    answered = [call for call in _objects(trace.get("calls")) if not call.get("error")]
    ran_out = bool(answered) and answered[-1].get("finish_reason") == "length"
    return ran_out or trace.get("is_timeout") is True or trace.get("stop_condition") in _LIMITS


def _transcript(traces: Sequence[_Object], trained: Sequence[_Object]) -> list[Message]:
    """The trained agents come first. Another's turns go by its name, so that they are not measured."""
    messages: list[Message] = []
    others = [trace for trace in traces if not any(trace is own for own in trained)]
    for number, trace in enumerate([*trained, *others]):
        if number:
            messages.append(agent_note(_name(trace)))
        role = "assistant" if number < len(trained) else f"{_name(trace)[:30]} (not trained)"
        for message in _branches(_nodes(trace)):
            messages.append(message._replace(role=role) if message.role == "assistant" else message)
    return messages


def _branches(nodes: Sequence[_Object]) -> Iterator[Message]:
    """Each branch of the tree in turn, with what they share only once."""
    parents = _parents(nodes)
    depths: dict[int, int] = {}
    for leaf in sorted(set(range(len(nodes))) - set(parents)):
        path = _path_to(leaf, parents, depths)
        shared = depths.get(parents[path[0]], 0)
        is_later = bool(depths)
        if is_later:
            yield new_chat_note(shared)
        for depth, position in enumerate(path, shared + 1):
            depths[position] = depth
            for message in as_messages([nodes[position].get("message")]):
                # A branch may quote turns, as after its history was shortened. The model wrote them once.
                quoted = is_later and message.role == "assistant" and not nodes[position].get("sampled")
                yield message._replace(role="assistant (quoted)") if quoted else message


def _parents(nodes: Sequence[_Object]) -> list[int]:
    """-1 for a root. A parent comes before its child, so there is no cycle."""
    given = [node.get("parent") for node in nodes]
    return [parent if type(parent) is int and 0 <= parent < own else -1 for own, parent in enumerate(given)]


def _path_to(leaf: int, parents: Sequence[int], known: Mapping[int, int]) -> list[int]:
    path = [leaf]
    while (parent := parents[path[-1]]) >= 0 and parent not in known:
        path.append(parent)
    return path[::-1]


def _tokens(trace: _Object) -> TokenValues | None:
    """Of the last branch. A node's values belong to the tokens that its mask marks as sampled."""
    nodes = _nodes(trace)
    ids: list[int] = []
    generated: list[bool] = []
    found: dict[str, dict[int, float | None]] = {}
    for position in _path_to(len(nodes) - 1, _parents(nodes), {}) if nodes else ():
        node = nodes[position]
        own, mask = as_ids(node.get("token_ids")), list(map(bool, as_list(node.get("mask"))))
        mask = mask if len(mask) == len(own) else [False] * len(own)
        sampled = [at for at, flag in enumerate(mask, len(ids)) if flag]
        for name in _SAMPLED_VALUES:
            if sampled and len(items := as_list(node.get(name))) == len(sampled):
                found.setdefault(name, {}).update(zip(sampled, map(as_number, items), strict=True))
        ids += own
        generated += mask
    values = {name: list(map(by_position.get, range(len(ids)))) for name, by_position in found.items()}
    prompt_length = generated.index(True) if any(generated) else len(ids)
    return TokenValues(values, ids, None, prompt_length, generated) if ids else None


FORMAT = Format(
    "verifiers-traces",
    lambda source: source.mostly(_is_episode),
    _read,
    row_by_row=True,
    ignores=(SideFile(r"/effective/([^/]+\.jsonl)$", r"../all/\1"),),
)
