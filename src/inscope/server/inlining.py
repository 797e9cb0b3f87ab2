"""A page as one response, with its style and script inside."""

from importlib.resources import files

from inscope.evaluation.report.policy import checksum


def inlined_page(package: str) -> tuple[str, str]:
    """The package's page, and a Content-Security-Policy that allows only its style, its script and its server."""
    markup, style, script = (
        (files(package) / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    html = markup.replace("<style></style>", f"<style>{style}</style>")
    policy = (
        f"default-src 'none'; style-src '{checksum(style)}'; script-src '{checksum(script)}'; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return html.replace("<script></script>", f"<script>{script}</script>"), policy
