import pytest

from rollout_core.annotations.label_files import read_label_file
from rollout_core.annotations.labels import Label
from rollout_core.errors import LensError

A, B = "a1" * 16, "b2" * 16


def read(tmp_path, content):
    path = tmp_path / "labels"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_label_file(path)


@pytest.mark.parametrize(
    "content",
    [
        f'key,name,value,note\n{A},hack,yes,"=1, é"\n{B},hack,0,\n',
        f"\ufeffMy labels\r\n\r\n Key ;NAME;Value;Note\r\n"
        f"{A.upper()};hack;TRUE;'=1, é\r\n;;;\r\n{B};hack;No\r\n",
        f'[draft] mine\nkey,name,value,note,,\n{A},hack,yes,"=1, é",,\nkey,name,value,note,,\n{B},hack,0,,,',
        f"key\tname\tvalue\tnote\r\n{A}\thack\tyes\t=1, é\r\n{B}\thack\tno\t".encode("utf-16"),
        pytest.param(
            f'key,name,value,note,messages\n{A},hack,yes,"=1, é",{"x" * 200_000}\n{B},hack,0,,',
            id="long cell",
        ),
        f"note\tvalue\tname\tkey\tseen\r=1, é\t1.0\tlabel.hack\t{A}\tx\r\tn\thack\t{B}\t\r",
        f'{{"key":"{A}","name":"hack","value":true,"note":"=1, é"}}\n\n'
        f'{{"Key":"{B}","name":"hack","value":"no"}}',
        f'[{{"key":"{A}","name":"hack","value":1,"note":"=1, é"}},\n{{"key":"{B}","name":"hack","value":0}}]',
    ],
)
def test_every_way_to_save_them_gives_the_same_labels(tmp_path, content):
    file = read(tmp_path, content)
    assert [label for _, label in file.labels] == [Label(A, "hack", True, "=1, é"), Label(B, "hack", False)]
    assert file.faults == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.2E+31,hack,yes,", "is not a key"),
        (f"{A},hack,maybe,", "'maybe' is not yes or no"),
        (f"{A},hack,-1,", "'-1' is not yes or no"),
        (f"{A},hack,inf,why", "'inf' is not yes or no"),
        (f"{A},,yes,", "no name"),
        (f"{A},hack,,", "neither a value nor a note"),
        (f"{A},hack,yes,one, two", "more cells than the header"),
    ],
)
def test_a_bad_row_is_named_and_spoils_no_other(tmp_path, row, cause):
    file = read(tmp_path, f'key,name,value,note\n{B},hack,no,"two\nlines"\n{row}\n{B},rude,no,\n')
    [(line, fault)] = file.faults
    assert (line, cause in fault, [line for line, _ in file.labels]) == (4, True, [2, 5])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{A},hack,yes,\n", "no header"),
        (f"key,name,value,note\n{A},hack,yes,é\n".encode("cp1252"), "line 2 is not UTF-8"),
        (f'key,name,value,note\n{A},hack,yes,"open\n{B},hack,no,\n', "line 2 is not valid CSV"),
        ("key,name,value,value\n", "value twice"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, content, cause):
    with pytest.raises(LensError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (f"key,name,value,message\n{A},hack,yes,inf\n{B},hack,no,nan", (2, "'inf' is not a message")),
        (f"key,name,value,note,,\n{A},hack,yes,one, two,\n{B},hack,no,,,", (2, "more cells")),
        (f'My labels\n{{"key":"{B}","name":"hack","value":0}}', (1, "not a JSON object")),
    ],
)
def test_no_part_of_a_row_is_dropped_silently(tmp_path, content, fault):
    file = read(tmp_path, content)
    [(line, cause)] = file.faults
    assert (line, fault[1] in cause) == (fault[0], True)
    assert [label for _, label in file.labels] == [Label(B, "hack", False)]
