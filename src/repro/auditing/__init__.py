"""Does a model depend on a concept, given the task?"""

from repro.auditing._audit import audit, largest_effect
from repro.auditing._differences import MIN_UNITS
from repro.auditing._example import example_people, example_table
from repro.auditing._reading import audit_rows, describe_match, match_classes, read_columns
from repro.auditing._result import AuditResult, jsonable
from repro.auditing._rows import MIN_CLUSTERS, varies
from repro.auditing._scales import relative_logits
from repro.auditing._significance import ALPHA, p_value
from repro.auditing._table import TableAudit, audit_table

__all__ = [
    "ALPHA",
    "MIN_CLUSTERS",
    "MIN_UNITS",
    "AuditResult",
    "TableAudit",
    "audit",
    "audit_rows",
    "audit_table",
    "describe_match",
    "example_people",
    "example_table",
    "jsonable",
    "largest_effect",
    "match_classes",
    "p_value",
    "read_columns",
    "relative_logits",
    "varies",
]
