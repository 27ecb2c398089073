"""One self-contained HTML page from an evaluation's JSON."""

import base64
import html
import io
from typing import Any

from matplotlib.figure import Figure

from xnav.evaluation.plots import parameters_figure
from xnav.evaluation.records import table

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title>
<style>body {{ font: 16px system-ui; max-width: 70em; margin: 2em auto; padding: 0 1em }} img {{ max-width: 100% }}
th {{ text-align: left; padding-right: 1em }} td {{ overflow-wrap: anywhere }}</style>
<h1>{title}</h1>
<pre>{table}</pre>
<h2>Paths</h2><p>The first episodes, and the first failures.</p>{paths}
<h2>Success by speed, path and body</h2><p>In quarters of each range, with 95% intervals.</p>{parameters}
<h2>What was run</h2><table>{facts}</table>
</html>
"""


def png(figure: Figure) -> bytes:
    figure.savefig(picture := io.BytesIO(), format="png")
    return picture.getvalue()


def _image(picture: bytes, description: str) -> str:
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(picture).decode()}">'


def page(title: str, results: dict[str, Any], facts: dict[str, Any], paths: bytes) -> str:
    rows = (f"<tr><th>{html.escape(name)}<td>{html.escape(str(value))}" for name, value in facts.items())
    return _PAGE.format(
        title=html.escape(title),
        table=html.escape(table(results)),
        paths=_image(paths, "Paths over the obstacles"),
        parameters=_image(png(parameters_figure(results["records"])), "Success against each parameter"),
        facts="".join(rows),
    )
