"""Finished numbers to Plotly figures."""
