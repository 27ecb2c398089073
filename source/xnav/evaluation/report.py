"""Self-contained HTML pages. Every name and value is escaped here, so one from a user's file stays text."""

import base64
import io
from collections.abc import Sequence
from html import escape
from typing import Any

from matplotlib.figure import Figure

from xnav.evaluation.plots import parameters_figure
from xnav.evaluation.records import table

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>body {{ font: 16px system-ui; max-width: 70em; margin: 2em auto; padding: 0 1em }} img {{ max-width: 100% }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }} h1, td {{ overflow-wrap: anywhere }}
th, td {{ text-align: left; vertical-align: top; padding: 0.2em 1.2em 0.2em 0; border-bottom: 1px solid #ddd }}</style>
<h1>{title}</h1>
{sections}
</html>
"""


def png(figure: Figure) -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def image(picture: bytes, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(picture).decode()}">'


def grid(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row holds the headings."""
    lines = ("".join(f"<{'td' if i else 'th'}>{escape(text)}" for text in row) for i, row in enumerate(rows))
    return f"<table>{''.join(f'<tr>{line}' for line in lines)}</table>"


def section(heading: str, note: str, content: str) -> str:
    """`content` is HTML, from `image` or `grid`."""
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in (("h2", heading), ("p", note)) if text) + content


def document(title: str, sections: list[str], facts: dict[str, Any]) -> str:
    rows = "".join(f"<tr><th>{escape(name)}<td>{escape(str(value))}" for name, value in facts.items())
    sections = [*sections, section("What was run", "", f"<table>{rows}</table>")]
    return _PAGE.format(title=escape(title), sections="\n".join(sections))


def page(title: str, results: dict[str, Any], facts: dict[str, Any], paths: bytes) -> str:
    """An evaluation's page, from its JSON."""
    parameters = image(png(parameters_figure(results["records"])), "Success against each parameter")
    sections = [
        f"<pre>{escape(table(results))}</pre>",
        section("Paths", "The first episodes, and the first failures.", image(paths, "Paths over the obstacles")),
        section("Success by speed, path and body", "In quarters of each range, with 95% intervals.", parameters),
    ]
    return document(title, sections, facts)
