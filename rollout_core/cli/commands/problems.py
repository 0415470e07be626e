from argparse import ArgumentParser, Namespace

from rollout_core.analysis.fates import FATE_RULES, FATES, problem_records
from rollout_core.analysis.scope import chosen_scope, env_label
from rollout_core.analysis.splits import of_split
from rollout_core.analysis.wording import unknown_notes
from rollout_core.cli.dump_options import PATH_HELP, open_path, warn_all
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.cli.scope_options import add_scope_options, add_split_option
from rollout_core.launch.dump_flags import add_dump_options
from rollout_core.text import UNKNOWN, count_of

_PROMPT_SHOWN = 70  # characters


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--fate", choices=FATES, type=str.lower, help="only the problems with this fate")
    add_split_option(parser)
    add_scope_options(parser)
    add_json_option(parser)
    add_dump_options(parser)


def run(args: Namespace) -> int:
    catalog = open_path(args.path, args)
    scope = of_split(catalog, chosen_scope(catalog, args.run, args.env), args.split)
    warn_all(unknown_notes(catalog, scope.runs or catalog.runs))
    records = problem_records(catalog, scope, args.fate)
    if args.json:
        print_json(records)
        return 0
    rows = (
        [
            record["run"],
            env_label(record["env"]),
            record["problem"],
            _ending(record["prompt"]),
            record["fate"] or UNKNOWN,
            f"{record['successes']:,} of {record['episodes'] - record['unknown']:,}",
        ]
        for record in records
    )
    print_table(["run", "env", "problem", "prompt", "fate", "successes"], rows, text_columns=5)
    print("", f"{count_of(len(records), 'problem')}; --json has their whole prompts.", FATE_RULES, sep="\n")
    return 0


def _ending(prompt: str) -> str:
    """Prompts tend to begin alike."""
    text = " ".join(prompt[-4 * _PROMPT_SHOWN :].split())
    return text if len(text) <= _PROMPT_SHOWN else "…" + text[1 - _PROMPT_SHOWN :]
