"""TensorBoard's event files: checksummed records, each an Event message, of which only scalars are read.

protobuf decodes them from the few fields declared here. The package that brings the whole schema does not
suit: tensorboard is 55 MB, takes five times as long, and can read neither a stream nor from an offset.
"""

import functools
import struct
from typing import Any

import google_crc32c
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from rollout_core.trainer_logs.points import ParsedBlock, Passage, PointCollector

_HEADER = struct.Struct("<QI")  # the length of the data, and the checksum of that length
_FOOTER = struct.Struct("<I")  # the checksum of the data
_PACKED_TENSORS = {1: struct.Struct("<f"), 2: struct.Struct("<d")}  # by DataType: DT_FLOAT and DT_DOUBLE

# From event.proto, summary.proto and tensor.proto. Each field has a name, a number, a type and a label.
_SCHEMA = {
    "Event": [("step", 2, "int64", "optional"), ("summary", 5, "Summary", "optional")],
    "Summary": [("value", 1, "Value", "repeated")],
    "Value": [
        ("tag", 1, "bytes", "optional"),
        ("simple_value", 2, "float", "optional"),
        ("tensor", 8, "Tensor", "optional"),
    ],
    "Tensor": [
        ("dtype", 1, "int32", "optional"),
        ("tensor_content", 4, "bytes", "optional"),
        ("float_val", 5, "float", "repeated"),
        ("double_val", 6, "double", "repeated"),
    ],
}


def parse_events(block: bytes) -> ParsedBlock:
    decode = _event_class().FromString
    collector, position, damaged, lost = PointCollector(), 0, 0, False
    while position + _HEADER.size <= len(block):
        length, checksum = _HEADER.unpack_from(block, position)
        if checksum != _checksum_of_length(length):
            lost = True
            break
        start = position + _HEADER.size
        if start + length + _FOOTER.size > len(block):
            break
        data, position = block[start : start + length], start + length + _FOOTER.size
        if _FOOTER.unpack_from(block, start + length)[0] != _masked_crc(data):
            damaged += 1
            continue
        try:
            event = decode(data)
        except DecodeError:
            damaged += 1
            continue
        for value in event.summary.value:
            collector.add(event.step, value.tag.decode(errors="replace"), _scalar(value))
    return ParsedBlock([Passage({}, collector.points())], position, damaged, lost)


def _scalar(value: Any) -> float | None:
    """Older writers fill `simple_value`; newer ones give a tensor of one number."""
    if value.HasField("simple_value"):
        return float(value.simple_value)
    tensor = value.tensor
    numbers = [*tensor.float_val, *tensor.double_val]
    if (packed := _PACKED_TENSORS.get(tensor.dtype)) and len(tensor.tensor_content) == packed.size:
        numbers += packed.unpack(tensor.tensor_content)
    return float(numbers[0]) if len(numbers) == 1 else None


@functools.lru_cache(maxsize=1024)
def _checksum_of_length(length: int) -> int:
    return _masked_crc(length.to_bytes(8, "little"))


def _masked_crc(data: bytes) -> int:
    crc: int = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


@functools.cache
def _event_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="event.proto")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind, label in fields:
            typed = {"type_name": kind} if kind in _SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=name, number=number, label=f"LABEL_{label.upper()}", **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Event"))
