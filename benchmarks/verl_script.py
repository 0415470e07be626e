"""The baseline, run in its own environment: load each file with verl and sum its rewards."""

import json
import sys
import time


def main() -> None:
    started = time.perf_counter()
    from verl import DataProto

    import_seconds = time.perf_counter() - started
    files = []
    for path in sys.argv[1:]:
        scores = DataProto.load_from_disk(path).batch["rm_scores"].sum(dim=-1)
        files.append([len(scores), scores.double().mean().item()])
    print(json.dumps({"import_seconds": import_seconds, "files": files}))


if __name__ == "__main__":
    main()
