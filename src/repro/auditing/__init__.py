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
    respelt,
    run_model,
)

__all__ = ["AuditResult", "TableAudit", "audit", "audit_table", "example_people", "example_table"]
