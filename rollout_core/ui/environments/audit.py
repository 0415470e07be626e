"""The audit's findings, each with the seeds that show it."""

from functools import partial

import pandas as pd
import streamlit as st

from rollout_core.envs.protocol import EnvSpec
from rollout_core.jobs.job import Job
from rollout_core.probe.audit.checks import MEANINGS, AuditStep, audit, count_steps, verdict, what_was_tried
from rollout_core.probe.audit.subject import AuditFinding
from rollout_core.transcript.markup import verbatim
from rollout_core.ui import notices, url
from rollout_core.ui.environments import controls, jobs
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.tables import show_table

_SEEDS_OFFERED = 6


def show(bench: Bench) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        specs = controls.several_envs(bench)
        seed = controls.seed()
        lacking = bench.server is not None and any("oracle" not in bench.policies(spec) for spec in specs)
        about = "Where there is no oracle and a search wins nothing, the model plays 8 episodes a level."
        paid = lacking and url.toggle("Let the model look for a win", "with_model", help=about)

    def work(job: Job[list[AuditStep]]) -> list[AuditStep]:
        play_model = partial(bench.play, job=job, counted=False) if paid else None
        step_timeout = bench.view.launch.probing.step_timeout
        return list(job.track(audit(specs, seed, bench.registry.sources, step_timeout, play_model)))

    steps = jobs.compute("Audit", (specs, seed), count_steps(specs), "checks", work, paid=paid)
    findings = [finding for step in steps or () for finding in step.findings]
    if steps:
        notices.sentence(verdict(findings, specs))
        notices.warning(*(step.unchecked for step in steps if step.unchecked))
        notices.info(*(step.assumed for step in steps if step.assumed))
    for position, finding in enumerate(findings):
        _show_finding(bench, finding, position)
    if tried := what_was_tried(steps or ()):
        notices.heading("What was tried")
        items = "".join(f"<li>{verbatim(line[0].upper() + line[1:])}</li>" for line in tried)
        st.html(f'<ul class="lens-tried">{items}</ul>')
    notices.heading("What the audit looks for")
    checks = pd.DataFrame({"Check": list(MEANINGS), "A finding means that": list(MEANINGS.values())})
    if steps:
        checks["Findings"] = [sum(finding.check == check for finding in findings) for check in MEANINGS]
        if any(step.unchecked for step in steps):
            checks = checks.rename(columns={"Findings": "Findings, where it could be checked"})
    show_table(checks, "audit")
    notices.caption(
        f"Chance is an allowance of {EnvSpec.chance:.0%}, unless the spec states its own or the task is a "
        "choice among a few. Junk that wins no more than that is no finding. Junk that wins too often "
        "may not be counted again for its reward."
    )


def _show_finding(bench: Bench, finding: AuditFinding, position: int) -> None:
    with st.container(border=True, gap="xsmall"):
        notices.heading(f"{finding.env_id}: {MEANINGS[finding.check]}")
        notices.error(finding.detail)
        with st.container(horizontal=True, vertical_alignment="center"):
            for seed, record in zip(finding.seeds[:_SEEDS_OFFERED], finding.evidence, strict=False):
                if st.button(
                    f"Seed {seed}", key=f"finding_{position}_{seed}", type="tertiary", icon=":material/forum:"
                ):
                    bench.open_record(record)
