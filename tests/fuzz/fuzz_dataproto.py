"""Coverage-guided fuzzing of the DataProto decoder. Not part of CI; needs `pip install atheris`.

    python -m tests.fuzz.fuzz_dataproto --seed FOLDER
    python -m tests.fuzz.fuzz_dataproto FOLDER -max_total_time=600 -timeout=10 -rss_limit_mb=2000

The first byte of an input says what the rest is. If it is even, a whole file. If it is odd, the pickle
inside a tensor archive, followed by its storages: mutations of a real archive would stop at its checksum.
"""

import io
import struct
import sys
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["rollout_core.dataproto"]):
    from rollout_core.dataproto.reading import decode, is_pickle
    from rollout_core.dataproto.source import Span
from rollout_core.errors import ReadError
from tests.dataproto.contract import check_batch

SEPARATOR = b"<member>"


def wrapped(members: list[bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("archive/data.pkl", members[0])
        for key, data in enumerate(members[1:]):
            archive.writestr(f"archive/data/{key}", data)
    blob = buffer.getvalue()
    return b"\x80\x04cverl.protocol\nDataProto\n)\x81B" + struct.pack("<I", len(blob)) + blob + b"}}\x87b."


def check(data: bytes) -> None:
    file = wrapped(data[1:].split(SEPARATOR)) if data and data[0] % 2 else data[1:]
    is_pickle(file[:4096])
    try:
        batch = decode(Span.of(file))
    except ReadError as error:
        str(error).encode()
        return
    check_batch(batch)


def write_seeds(folder: Path) -> None:
    from tests.dataproto.samples import sample_files

    folder.mkdir(parents=True, exist_ok=True)
    for name, file in sample_files().items():
        (folder / name).write_bytes(b"\0" + file)
        if archive := decode(Span.of(file)).archives[0]:
            members = [archive.pickle().read()]
            try:
                while True:
                    members.append(archive.member(f"data/{len(members) - 1}").read())
            except ReadError:
                (folder / f"{name}, inner").write_bytes(b"\1" + SEPARATOR.join(members))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--seed"]:
        write_seeds(Path(sys.argv[2]))
    else:
        atheris.Setup(sys.argv, check)
        atheris.Fuzz()
