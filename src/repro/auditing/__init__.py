"""Does a model depend on a concept, given the task?"""

from repro.auditing._audit import audit
from repro.auditing._differences import MIN_UNITS, Parts, compare, task_gap
from repro.auditing._example import example_people, example_table
from repro.auditing._reading import describe_match, match_classes, read_columns
from repro.auditing._result import AuditResult, jsonable
from repro.auditing._rows import MIN_CLUSTERS, Codes, Rows, encode_given, task_classes, varies
from repro.auditing._scales import read_scores
from repro.auditing._significance import ALPHA, p_value
from repro.auditing._table import TableAudit, audit_table

__all__ = [
    "ALPHA",
    "MIN_CLUSTERS",
    "MIN_UNITS",
    "AuditResult",
    "Codes",
    "Parts",
    "Rows",
    "TableAudit",
    "audit",
    "audit_table",
    "compare",
    "describe_match",
    "encode_given",
    "example_people",
    "example_table",
    "jsonable",
    "match_classes",
    "p_value",
    "read_columns",
    "read_scores",
    "task_classes",
    "task_gap",
    "varies",
]
