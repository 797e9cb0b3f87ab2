"""The papers: their recipes, the benchmark runner and the generative classifiers."""
