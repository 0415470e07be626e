"""One HTML file that opens offline."""

from rollout_core.report.document import report_html

__all__ = ["report_html"]
