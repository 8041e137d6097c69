"""A dataset's description, as `check` prints it."""

from collections.abc import Iterator

from tastebridge.core.base.config import validate
from tastebridge.core.base.table import Table
from tastebridge.core.data.diagnosis.attributes import attribute_findings
from tastebridge.core.data.diagnosis.domain import domain_facts, domain_warnings
from tastebridge.core.data.diagnosis.findings import ERROR, WARNING, Finding, warning
from tastebridge.core.data.diagnosis.pair import LabelledRatings, pair_findings
from tastebridge.core.data.loading import read_domains
from tastebridge.core.data.numbering import numbered
from tastebridge.core.data.overlap import lookalike_warning, no_overlap_error
from tastebridge.core.data.spec import DatasetSpec


def describe_dataset(dataset: object) -> Table:
    """Rows of domain, fact, value and detail for a dataset entry, such as `{"target": "music.csv"}`.

    The facts `warning` and `error` come last. An error would stop a fit.
    """
    rows = [{"domain": domain, **finding._asdict()} for domain, finding in _findings(validate(DatasetSpec, dataset))]
    return Table.of(sorted(rows, key=lambda row: (row["fact"] == ERROR, row["fact"] == WARNING)))


def _findings(spec: DatasetSpec) -> Iterator[tuple[str, Finding]]:
    read, shared = read_domains(spec), spec.shared
    data, labels = numbered(read, shared)
    all_records = [domain.records for domain in read]
    shared_ids, own_ids = (labels.users, labels.items) if shared == "users" else (labels.items, labels.users)
    target = LabelledRatings(all_records[0].origin, data.target.by(shared), shared_ids, own_ids)
    for position, (records, ratings) in enumerate(zip(all_records, data.domains, strict=True)):
        findings = [*domain_facts(records, ratings, read[position].titles), *domain_warnings(records)]
        findings += attribute_findings(ratings)
        if position:
            source = LabelledRatings(records.origin, ratings.by(shared), shared_ids, labels.sources[position - 1])
            findings += pair_findings(source, target, shared)
            if problem := no_overlap_error(records, all_records[0], shared):
                findings.append(Finding(ERROR, detail=problem))
            elif problem := lookalike_warning(records, all_records[0], shared):
                findings.append(warning(problem))
        yield from ((data.names[position], finding) for finding in findings)
