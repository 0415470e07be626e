"""Small objects of the standard library and of torch, as readable text."""

import datetime
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

_MAX_ARGUMENTS = 256
_MAX_CHARACTERS = 4096


def as_text(name: str, args: tuple[Any, ...]) -> str:
    """What `name`, a key of TEXT_MAKERS, would make of `args`."""
    if len(args) > _MAX_ARGUMENTS or not all(isinstance(arg, str | bytes | int | float) for arg in args):
        raise TypeError("not plain arguments")
    if sum(len(arg) for arg in args if isinstance(arg, str | bytes)) > _MAX_CHARACTERS:
        raise ValueError("too long")
    return TEXT_MAKERS[name](*args)


def _date(state: bytes) -> str:
    return datetime.date(state[0] * 256 + state[1], state[2] & 0x7F, state[3]).isoformat()


def _time(state: bytes, zone: str = "") -> str:
    # The top bit of the hour, or of the month in a datetime, marks a repeated hour.
    clock = datetime.time(state[0] & 0x7F, state[1], state[2], int.from_bytes(state[3:6], "big"))
    return f"{clock.isoformat()} {zone}".rstrip()


def _datetime(state: bytes, zone: str = "") -> str:
    return f"{_date(state[:4])} {_time(state[4:], zone)}"


def _timedelta(days: int, seconds: int, microseconds: int) -> str:
    length = datetime.timedelta(days, seconds, microseconds)
    return f"-{-length}" if days < 0 else str(length)


def _timezone(offset: str, name: str = "") -> str:
    return (
        "UTC" if offset == "0:00:00" else f"UTC{'' if offset[0] == '-' else '+'}{offset.removesuffix(':00')}"
    )


def _posix_path(*parts: str) -> str:
    return "/".join(parts).replace("//", "/") or "."


def _windows_path(*parts: str) -> str:
    return "\\".join(part.rstrip("\\") for part in parts) or "."


TEXT_MAKERS: Mapping[str, Callable[..., str]] = MappingProxyType(
    {
        "builtins.complex": lambda real, imaginary: str(complex(real, imaginary)),
        "datetime.date": _date,
        "datetime.datetime": _datetime,
        "datetime.time": _time,
        "datetime.timedelta": _timedelta,
        "datetime.timezone": _timezone,
        "decimal.Decimal": lambda digits: str(digits),
        "pathlib.PosixPath": _posix_path,
        "pathlib.PurePosixPath": _posix_path,
        "pathlib.PureWindowsPath": _windows_path,
        "pathlib.WindowsPath": _windows_path,
        "torch.device": lambda *parts: ":".join(map(str, parts)),
    }
)
