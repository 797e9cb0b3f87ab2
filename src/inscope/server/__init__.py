"""The HTTP server, which needs the `serve` extra, and the labelling page, which does not."""
