"""The book's MyST as the Markdown that a notebook viewer understands."""

import re
import textwrap
from collections.abc import Mapping

_FENCE = re.compile(
    r"^ *(?P<fence>`{3,}|:{3,})(?:\{(?P<name>[\w:-]+)\})?(?P<title>[^\n`]*)\n"
    r"(?P<body>.*?)^ *(?P=fence)[`:]* *$",
    re.MULTILINE | re.DOTALL,
)
_INLINE = re.compile(
    r"\{(?P<role>[\w:-]+)\}`(?P<target>[^`]+)`"
    r"|(?P<equation>\$\$.*?\$\$)(?: *\([\w:-]+\))?"
    r"|\\.|`[^`]*`|\$[^$]*\$"  # escapes, code and maths stay as they are
    r"|\[(?P<text>(?:\\.|[^\[\]\\])*)\]\((?!https?:)(?P<address>[^)\s]+)\)"
    r"|(?P<label>^\([\w:-]+\)=$\n?)",
    re.MULTILINE | re.DOTALL,
)
_OPTIONS = re.compile(r"\A(?::[\w-]+:.*\n)*")
_UNNAMED = ("admonition", "dropdown", "figure")  # the title says what these are


def plain(text: str) -> str:
    """`text` with nothing left that Markdown, HTML or TeX would act on."""
    return re.sub(r"([\\`*_{}\[\]<>|$&#])", r"\\\1", " ".join(text.split()))


def portable(myst: str, words: Mapping[str, str] | None = None) -> str:
    """Directives become quotations or folds. Roles, and links within the book, become their text.

    `words` says how the book prints a role, under a key like "cite:t kumar2022".
    """
    words, parts, position = words or {}, [], 0
    for block in _FENCE.finditer(myst):
        parts += [_inline(myst[position : block.start()], words), _block(block, words)]
        position = block.end()
    return "".join([*parts, _inline(myst[position:], words)])


def _block(block: re.Match[str], words: Mapping[str, str]) -> str:
    if not block["name"]:
        return block[0]
    name, title = block["name"].removeprefix("prf:"), _inline(block["title"].strip(), words)
    body = _OPTIONS.sub("", textwrap.dedent(block["body"])).strip("\n")
    if not (body := portable(body, words)):
        return ""
    if name == "solution":  # its argument is the exercise's label
        title = "Solution"
    elif name not in _UNNAMED:
        title = f"{name.capitalize()} ({title})" if title else name.capitalize()
    # Tags, since a viewer would take the ">" of a quotation for part of an equation.
    if name in ("dropdown", "solution"):
        return f"<details><summary><b>{title}</b></summary>\n\n{body}\n\n</details>"
    return f"<blockquote>\n\n**{title}**\n\n{body}\n\n</blockquote>"


def _inline(text: str, words: Mapping[str, str]) -> str:
    def replace(found: re.Match[str]) -> str:
        if found["role"]:
            return _role(found["role"], " ".join(found["target"].split()), words)
        if found["address"]:
            return found["text"] or found["address"]
        return "" if found["label"] else found["equation"] or found[0]

    return _INLINE.sub(replace, text)


def _role(role: str, target: str, words: Mapping[str, str]) -> str:
    if role == "picture":
        return ""
    return plain(words.get(f"{role} {target}") or re.sub(r"\s*<[^<>]*>$", "", target))
