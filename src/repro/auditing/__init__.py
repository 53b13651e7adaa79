"""Does a model depend on a concept, given the task?"""

from repro.auditing._audit import MIN_CLUSTERS, audit, largest_effect
from repro.auditing._comparisons import MIN_UNITS, p_value
from repro.auditing._example import example_people, example_table
from repro.auditing._result import ALPHA, AuditResult, jsonable
from repro.auditing._rows import varies
from repro.auditing._scales import predictions, relative_logits
from repro.auditing._table import (
    Table,
    TableAudit,
    as_frame,
    audit_rows,
    audit_table,
    describe_match,
    match_classes,
    name_of,
    read_columns,
    rehearse,
    respelt,
    run_model,
)

__all__ = [
    "ALPHA",
    "MIN_CLUSTERS",
    "MIN_UNITS",
    "AuditResult",
    "Table",
    "TableAudit",
    "as_frame",
    "audit",
    "audit_rows",
    "audit_table",
    "describe_match",
    "example_people",
    "example_table",
    "jsonable",
    "largest_effect",
    "match_classes",
    "name_of",
    "p_value",
    "predictions",
    "read_columns",
    "rehearse",
    "relative_logits",
    "respelt",
    "run_model",
    "varies",
]
