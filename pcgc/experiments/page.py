"""Fill a template into one HTML file that needs no other."""

import base64

import jinja2
from markupsafe import Markup

from pcgc import __version__
from pcgc.runtime.text import printable


def render_page(package: str, template: str, **values: object) -> str:
    """Templates extend base.html, which holds the style, and the script that shows a plot's values."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("pcgc.experiments")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data_url": _data_url, "number": _number}
    return environment.get_template(template).render(version=__version__, **values)


def _as_text(value: object) -> object:
    is_plain = isinstance(value, str) and not isinstance(value, Markup)
    return "\n".join(map(printable, str(value).split("\n"))) if is_plain else value


def _data_url(content: bytes, media_type: str) -> Markup:
    return Markup(f"data:{media_type};base64,{base64.b64encode(content).decode()}")


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form).replace("inf", "∞")
