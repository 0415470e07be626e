"""`rollout-lens audit`: look for hackable rewards and other faults."""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from rollout_core.cli import environment_options as options
from rollout_core.cli.output import add_json_option, print_json, warn
from rollout_core.cli.playing import play_and_keep
from rollout_core.probe.audit.checks import audit, count_steps, verdict, what_was_tried
from rollout_core.probe.audit.subject import AuditFinding
from rollout_core.probe.options import probe_options_of
from rollout_core.text import one_line


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--env", default="all", help=f"{options.SEVERAL_ENVS} (the default)")
    options.add_seed_option(parser)
    options.add_model_options(parser)
    add_json_option(parser)


def run(args: Namespace) -> int:
    registry = options.registry_of(args)
    specs = registry.select(args.env)
    server = probe_options_of(args).server(args.endpoint, args.model)
    play_model = partial(play_and_keep, server=server) if server else None
    steps = options.collect(
        lambda: audit(specs, args.seed, registry.sources, args.step_timeout, play_model),
        "Auditing",
        count_steps(specs),
    )
    findings = [finding for step in steps for finding in step.findings]
    if args.json:
        print_json(list(map(_as_json, findings)))
    else:
        for finding in findings:
            _print_finding(finding)
        print(verdict(findings, specs))
        if tried := what_was_tried(steps):
            print("Tried:", *(f"  - {line}" for line in tried), sep="\n")
    for note in (note for step in steps for note in (step.unchecked, step.assumed) if note):
        warn(note)
    return int(bool(findings))


def _as_json(finding: AuditFinding) -> dict[str, Any]:
    keys = finding._asdict()
    del keys["evidence"]
    return keys | {"actions": finding.evidence[0].actions}


def _print_finding(finding: AuditFinding) -> None:
    seeds = ", ".join(map(str, finding.seeds))
    last = "" if finding.evidence[0].refused_action is None else " up to the action that failed"
    print(one_line(f"{finding.env_id}  {finding.check}: {finding.detail}"))
    print(one_line(f"  difficulty {finding.difficulty}, policy {finding.policy}{last}, seeds {seeds}"))
