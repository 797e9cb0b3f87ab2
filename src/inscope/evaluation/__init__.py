"""Measuring a model and its data: metrics, the report, the audit, discovery, and learning from traffic."""
