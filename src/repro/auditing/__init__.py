"""Does a model depend on a concept, given the task?"""

from repro.auditing._audit import MIN_CLUSTERS, audit, largest_effect
from repro.auditing._comparisons import p_value
from repro.auditing._example import example_people, example_table
from repro.auditing._result import ALPHA, AuditResult, jsonable
from repro.auditing._table import (
    TableAudit,
    audit_rows,
    audit_table,
    describe_match,
    match_classes,
    read_columns,
    rehearse,
    run_model,
)

__all__ = [
    "ALPHA",
    "MIN_CLUSTERS",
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
    "rehearse",
    "run_model",
]
