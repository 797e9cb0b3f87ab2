"""Measuring a model and its data: metrics, the report, the audit and discovery."""
