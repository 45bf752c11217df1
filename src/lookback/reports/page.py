"""A report's folder: one self-contained page, with its metrics, tables and figures beside it as files."""

import base64
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import orjson
import pandas as pd
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from lookback.modelling.intervals import Estimate
from lookback.reports.figures import rendered
from lookback.reports.tables import write_csv


@dataclass(frozen=True)
class Report:
    metrics: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]
    figures: Mapping[str, Figure]
    formats: tuple[str, ...] = ("png",)
    _files: dict[str, dict[str, bytes]] = field(default_factory=dict)  # of each figure, by format

    def render(self) -> None:
        """Draw the figures now, and not when they are written."""
        for name, figure in self.figures.items():
            if name not in self._files:
                self._files[name] = rendered(figure, self.formats)

    def write(self, folder: Path, package: str, **context: Any) -> None:
        """The page is `package`'s templates/report.html, which extends page.html and sees `tables` and `figures`."""
        (folder / "tables").mkdir(parents=True)
        (folder / "figures").mkdir()
        (folder / "metrics.json").write_bytes(orjson.dumps(self.metrics, option=orjson.OPT_INDENT_2))
        for name, table in self.tables.items():
            write_csv(table, folder / "tables" / f"{name}.csv")
        images = {}
        self.render()
        for name, files in self._files.items():
            for file_format, content in files.items():
                (folder / "figures" / f"{name}.{file_format}").write_bytes(content)
            images[name] = f"data:image/png;base64,{base64.b64encode(files['png']).decode()}"
        page = templates(package).get_template("report.html").render(tables=self.tables, figures=images, **context)
        (folder / "report.html").write_text(page, encoding="utf-8")


def templates(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "whole": _formatted(",.0f"),
        "percent": _formatted(".0%"),
        "percent1": _formatted("z.1%"),
        "score": _formatted(".3f"),
        "money": _formatted("z,.2f"),
        "number": _number,
        "interval": _interval,
        "day": _day,
        "with_code": _with_code,
    }
    return environment


def _formatted(spec: str) -> Callable[[float], str]:
    return lambda value: format(value, spec) if math.isfinite(value) else "n/a"


def _number(value: float) -> str:
    return _formatted(",.0f" if abs(value) >= 99.95 else ".3g")(value)


def _interval(estimate: Estimate, spec: str = ".3f") -> str:
    return f"{estimate.low:{spec}} to {estimate.high:{spec}}"


def _with_code(text: str) -> Markup:
    """What stands between backticks is set as code."""
    parts = text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part for place, part in enumerate(parts)
    )


def _day(when: date) -> str:
    return f"{when.day}\N{NO-BREAK SPACE}{when:%b}\N{NO-BREAK SPACE}{when.year}"
