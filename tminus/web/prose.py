"""A model's Markdown as HTML that can load nothing and lead nowhere: links, images and tags stay text."""

from functools import cache

from markdown_it import MarkdownIt
from markupsafe import Markup


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"breaks": True})
    return parser.enable(["table", "list", "emphasis", "backticks", "fence", "heading", "newline", "escape", "hr"])


def prose(text: str) -> Markup:
    tokens = _parser().parse(text)
    for token in tokens:
        # The content policy forbids the inline style that aligns a column.
        if "right" in str(token.attrs.pop("style", "")):
            token.attrSet("class", "n")
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h2"
        if token.type == "table_open":
            token.attrSet("tabindex", "0")
    return Markup(_parser().renderer.render(tokens, _parser().options, {}))
