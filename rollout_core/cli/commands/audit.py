"""`rollout-lens audit`: look for hackable rewards and other faults."""

from argparse import ArgumentParser, Namespace

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import add_json_option, print_json, warn
from rollout_core.probe.audit.checks import audit, count_steps, verdict
from rollout_core.text import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--env", default="all", help=f"{options.SEVERAL_ENVS} (the default)")
    options.add_seed_option(parser)
    options.add_envs_option(parser)
    add_json_option(parser)


def run(args: Namespace) -> int:
    registry = options.registry_of(args)
    specs = registry.select(args.env)
    steps = options.collect(lambda: audit(specs, args.seed, registry.sources), "Auditing", count_steps(specs))
    findings = [finding for step in steps for finding in step.findings]
    if args.json:
        print_json([finding._asdict() for finding in findings])
    else:
        for env_id, check, detail, seeds, difficulty, policy in findings:
            print(one_line(f"{env_id}  {check}: {detail}"))
            print(one_line(f"  difficulty {difficulty}, policy {policy}, seeds {', '.join(map(str, seeds))}"))
        print(verdict(findings, specs))
    for step in steps:
        if step.unchecked:
            warn(step.unchecked)
    return int(bool(findings))
