"""Evaluations to tables, figures, the HTML report and exports."""
