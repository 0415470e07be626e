"""Tables of anyone's making, W&B's, and our own exports."""

import csv

import pyarrow as pa
import pyarrow.feather

from rollout_core.cli.main import main
from tests.formats.samples import EPISODES, SECRET, Sample
from tests.support.dumps import chat, verl_row, write_json, write_lines
from tests.support.trainer_files import write_parquet

ROWS = [
    {"Prompt": f"Question {problem}?", "Response": "An answer.", "Reward": win, "api_key": SECRET}
    for problem, win in EPISODES
]
EXPORTED_KEY = "984b81ff6e0223e756a646c3a147091d"
CHATS = [{"messages": chat(f"Question {problem}?", "An answer."), "score": win} for problem, win in EPISODES]


def write_csv(path, rows=ROWS, **dialect):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_columns(folder):
    write_json(folder / "a.json", {name: [row[name] for row in ROWS] for name in ROWS[0]})


def write_wandb_table(folder, name, rows, run="offline-run-20260101_120000-ab12cd34"):
    table = {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}
    return write_json(folder / "wandb" / run / "files" / "media" / "table" / f"{name}.table.json", table)


def write_wandb(folder):
    path = write_wandb_table(folder, "rollouts_8_25e6717c29fcb2481bd7", [row | {"step": 1} for row in ROWS])
    write_json(path.parents[2] / "wandb-summary.json", {"reward": 0.3, "notes": "a short run"})


def export_as(ending):
    def write(folder):
        original = folder / "run" / "5.jsonl"
        write_lines(original, [verl_row(problem, win, api_key=SECRET) for problem, win in EPISODES])
        assert main(["export", str(original.parent), "-o", str(folder / f"episodes.{ending}")]) == 0
        original.unlink()

    return write


SAMPLES = [
    Sample("table", lambda folder: write_csv(folder / "a.csv"), "52b539cc0589e0a4ed641b2816a5e7a4", "csv"),
    Sample(
        "table",
        lambda folder: write_parquet(folder / "a.parquet", CHATS),
        "fd9f08a8f344f6a8bfd1c1dc78e13a15",
        "parquet",
    ),
    Sample(
        "table",
        lambda folder: pa.feather.write_feather(pa.Table.from_pylist(ROWS), folder / "a.arrow"),
        "b4531504865c5934086f2decab3400ef",
        "arrow",
    ),
    Sample("listed-json", write_columns, "56896d7e294e31fcbb69e41ae45425e3"),
    Sample("wandb-table", write_wandb, "de3b5f2455bd5498255e451f9463d45a"),
    *(Sample("export", export_as(ending), EXPORTED_KEY, ending) for ending in ("jsonl", "csv", "parquet")),
]
