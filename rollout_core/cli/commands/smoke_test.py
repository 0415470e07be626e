"""`rollout-lens smoke-test`: reset and step each environment once."""

from argparse import ArgumentParser, Namespace

from rich.text import Text

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import add_json_option, print_json, print_table
from rollout_core.probe.validate import smoke_test
from rollout_core.text import UNKNOWN, number


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--env", default="all", help=f"{options.SEVERAL_ENVS} (the default)")
    options.add_envs_options(parser)
    add_json_option(parser)


def run(args: Namespace) -> int:
    specs = options.registry_of(args).select(args.env)
    results = options.collect(lambda: map(smoke_test, specs), "Testing", len(specs))
    passed = sum(result.error is None for result in results)
    if args.json:
        print_json([result._asdict() for result in results])
    else:
        print_table(
            ["env", "reset", "step", "reward", "error"],
            (
                [env_id, _mark(reset), _mark(step), number(reward), error or ""]
                for env_id, reset, step, reward, error in results
            ),
            text_columns=5,
        )
        print(f"\n{passed}/{len(results)} passed. Only `validate` shows that they can be solved.")
    return int(passed < len(results))


def _mark(worked: bool | None) -> Text:
    if worked is None:
        return Text(UNKNOWN)
    return Text("ok", style="green") if worked else Text("FAILED", style="red")
