"""A dataset's description, as `check` prints it."""

from collections.abc import Iterator

from tastebridge.core.base.config import validate
from tastebridge.core.base.table import Table
from tastebridge.core.data.diagnosis.attributes import attribute_findings
from tastebridge.core.data.diagnosis.domain import domain_facts, domain_warnings
from tastebridge.core.data.diagnosis.findings import ERROR, WARNING, Finding, warning
from tastebridge.core.data.diagnosis.pair import LabelledRatings, pair_findings
from tastebridge.core.data.loading import read_domains
from tastebridge.core.data.named_domains import compared_pairs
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
    labelled = [
        LabelledRatings(records.origin, ratings.by(shared), shared_ids, ids)
        for records, ratings, ids in zip(all_records, data.domains, (own_ids, *labels.sources), strict=True)
    ]
    pairs = compared_pairs(spec, all_records)
    for position, (records, ratings) in enumerate(zip(all_records, data.domains, strict=True)):
        findings = [*domain_facts(records, ratings, read[position].titles), *domain_warnings(records)]
        findings += attribute_findings(ratings)
        for partner in (earlier for later, earlier in pairs if later == position):
            if len(read) > 2 and spec.data:
                findings.append(Finding("compared with", detail=data.names[partner]))
            findings += pair_findings(labelled[position], labelled[partner], shared)
            if problem := no_overlap_error(records, all_records[partner], shared):
                findings.append(Finding(ERROR, detail=problem))
            elif problem := lookalike_warning(records, all_records[partner], shared):
                findings.append(warning(problem))
        yield from ((data.names[position], finding) for finding in findings)
