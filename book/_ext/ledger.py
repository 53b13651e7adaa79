"""Rows of the ledger. `{claims}` takes them as JSON, and `{claims-filter}` is the form above them."""

import json
import re
from html import escape

from docutils import nodes
from sphinx import addnodes
from sphinx.util.docutils import SphinxDirective
from sphinx.util.nodes import make_refnode

_FILTER = """\
<form class="claims-filter" autocomplete="off" hidden>
<label>Paper <select name="paper"><option value="">any</option></select></label>
<label>Verdict <select name="verdict"><option value="">any</option></select></label>
<label>In Kumar's revised text <select name="revised"><option value="">any</option></select></label>
<label>Words <input name="words" type="text" placeholder="LEACE, Figure 5, kappa"></label>
<output aria-live="polite"></output>
</form>"""


class Filter(SphinxDirective):
    def run(self):
        return [_html(_FILTER)]


class Claims(SphinxDirective):
    has_content = True

    def run(self):
        return [self.row(claim) for claim in json.loads("\n".join(self.content))]

    def row(self, claim):
        """It is folded to its source, verdict and claim."""
        at_home = claim["page"] == self.env.docname
        text = {name: escape(value) for name, value in claim.items() if isinstance(value, str)}
        facts = "".join(f"<dt>{name}</dt><dd>{escape(fact)}</dd>" for name, fact in claim["facts"])
        paper = re.match(r"Kumar|Dobrzeniecka|", claim["source"])[0] or "this book"
        details = (
            f'<details data-paper="{paper}" data-verdict="{text["verdict"]}" '
            f'data-revised="{text["revised"]}">'
            f"<summary><b>{text['cited']}</b> <mark>{text['verdict']}</mark> "
            f"<small>{text['revision']}</small> <span>{text['claim']}</span></summary> "
            f"<dl>{facts}</dl></details>"
        )
        links = nodes.paragraph(classes=["claim-links"])
        if claim["evidence"] or not at_home:
            links += self.evidence(claim)
        links += _html(f' <a href="#{text["anchor"]}" aria-label="Link to this row">#</a>')
        return nodes.container("", _html(details), links, ids=[claim["anchor"]], classes=["claim"])

    def evidence(self, claim):
        link = addnodes.pending_xref("", nodes.inline("", "evidence"), refdoc=self.env.docname)
        link.attributes |= {"refdomain": "std", "reftype": "ref", "refexplicit": True}
        link.attributes |= {"reftarget": claim["evidence"].lower(), "refwarn": True}
        if not claim["evidence"]:
            link["claim"] = claim["page"], claim["anchor"]
        self.set_source_info(link)
        return link


def _own_row(app, env, link, text):
    """A claim that names no evidence leads to its row on its page, or else to that page."""
    page, anchor = link.get("claim", (None, None))
    if page in env.all_docs:
        shown = any(anchor in row["ids"] for row in env.get_doctree(page).findall(nodes.container))
        return make_refnode(app.builder, link["refdoc"], page, anchor if shown else None, text)


def _html(text):
    return nodes.raw("", text, format="html")


def setup(app):
    app.add_directive("claims", Claims)
    app.add_directive("claims-filter", Filter)
    app.connect("missing-reference", _own_row)
    return {"parallel_read_safe": True}
