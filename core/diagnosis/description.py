"""A dataset's description, as `check` prints it."""

from collections.abc import Iterator

from tastebridge.core.config import validate
from tastebridge.core.data.loading import DatasetSpec, Domains
from tastebridge.core.data.overlap import lookalike_warning, no_overlap_error
from tastebridge.core.diagnosis.domain import domain_facts, domain_warnings
from tastebridge.core.diagnosis.findings import ERROR, WARNING, Finding, warning
from tastebridge.core.diagnosis.pair import Domain, pair_findings
from tastebridge.core.history import domain_names
from tastebridge.core.table import Table


def describe_dataset(dataset: object) -> Table:
    """Rows of domain, fact, value and detail for a dataset entry, such as `{"target": "music.csv"}`.

    The facts `warning` and `error` come last. An error would stop a fit.
    """
    rows = [{"domain": domain, **finding._asdict()} for domain, finding in _findings(validate(DatasetSpec, dataset))]
    return Table.of(sorted(rows, key=lambda row: (row["fact"] == ERROR, row["fact"] == WARNING)))


def _findings(spec: DatasetSpec) -> Iterator[tuple[str, Finding]]:
    read, shared = Domains.read(spec), spec.shared
    data, labels = read.numbered()
    shared_ids, own_ids = (labels.users, labels.items) if shared == "users" else (labels.items, labels.users)
    target = Domain(read.records[0].origin, data.target.by(shared), shared_ids, own_ids)
    for position, (records, ratings) in enumerate(zip(read.records, data.domains, strict=True)):
        findings = [*domain_facts(records, ratings, read.titles[position]), *domain_warnings(records)]
        if position:
            source = Domain(records.origin, ratings.by(shared), shared_ids, labels.sources[position - 1])
            findings += pair_findings(source, target, shared)
            if problem := no_overlap_error(records, read.records[0], shared):
                findings.append(Finding(ERROR, detail=problem))
            elif problem := lookalike_warning(records, read.records[0], shared):
                findings.append(warning(problem))
        yield from ((domain_names(len(read.records))[position], finding) for finding in findings)
