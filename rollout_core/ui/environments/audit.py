"""The audit's findings, each with the seeds that show it."""

import pandas as pd
import streamlit as st

from rollout_core.probe.audit.checks import MEANINGS, Step, audit, count_steps, verdict
from rollout_core.probe.audit.subject import Finding
from rollout_core.ui import notices
from rollout_core.ui.environments import controls, jobs
from rollout_core.ui.environments.bench import Bench
from rollout_core.ui.tables import show_table

_SEEDS_OFFERED = 6


def show(bench: Bench) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        specs = controls.several_envs(bench)
        seed = controls.seed()

    def work(job: jobs.Job[list[Step]]) -> list[Step]:
        return list(job.track(audit(specs, seed, bench.registry.sources)))

    steps = jobs.compute("audit", (specs, seed), count_steps(specs), "checks", work)
    findings = [finding for step in steps or () for finding in step.findings]
    if steps:
        notices.sentence(verdict(findings, specs))
        notices.warning(*(step.unchecked for step in steps if step.unchecked))
    for position, finding in enumerate(findings):
        _show_finding(bench, finding, position)
    notices.heading("What the audit looks for")
    checks = pd.DataFrame({"Check": list(MEANINGS), "A finding means that": list(MEANINGS.values())})
    if steps:
        checks["Findings"] = [sum(finding.check == check for finding in findings) for check in MEANINGS]
    show_table(checks, "audit")


def _show_finding(bench: Bench, finding: Finding, position: int) -> None:
    with st.container(border=True, gap="xsmall"):
        notices.heading(f"{finding.env_id}: {MEANINGS[finding.check]}")
        notices.error(finding.detail)
        with st.container(horizontal=True, vertical_alignment="center"):
            for seed in finding.seeds[:_SEEDS_OFFERED]:
                if st.button(
                    f"Seed {seed}", key=f"finding_{position}_{seed}", type="tertiary", icon=":material/forum:"
                ):
                    bench.open_episode(finding.env_id, finding.difficulty, finding.policy, seed)
