"""The tables that describe the input."""

import pandas as pd

from lookback.studies.transfer.sample import SPLITS, Sample


def tables(sample: Sample) -> dict[str, pd.DataFrame]:
    datasets = sample.catalogue.datasets
    domains = {name: dataset.domain for name, dataset in datasets.items()}
    files = {table: pattern for dataset in datasets.values() for table, pattern in dataset.files.items()}
    columns = sample.profile.assign(domain_id=sample.profile["dataset_id"].map(domains))
    about = ["dataset_id", "domain_id", "source_table"]

    sources = columns.groupby(about, as_index=False).agg(
        rows=("source_rows", "first"),
        columns=("column_name", "size"),
        size_mb=("file_bytes", "first"),
        positives=("positives", "first"),
    )
    sources = sources.assign(
        size_mb=sources["size_mb"] / 2**20,
        positive_rate=sources["positives"] / sources["rows"],
        file=sources["source_table"].map(files),
    )
    counts = sample.counts.assign(domain_id=sample.counts["dataset_id"].map(domains))
    full = counts[["dataset_id", "domain_id", "customers", "labelled", "churners"]]
    impossible = (
        counts.set_index("dataset_id").filter(like="impossible_").rename(columns=lambda name: name.partition("_")[2])
    )
    modelling = pd.DataFrame(
        {
            "dataset_id": customers.dataset.name,
            "domain_id": customers.dataset.domain,
            "rows": len(customers.rows),
            "churners": customers.rows.labels.sum(),
        }
        | {f"{split}_rows": customers.among(split).sum() for split in SPLITS}
        for customers in sample.customers
    )
    return {
        "source_profile": sources,
        "schema_profile": columns[[*about, "column_name", "column_type"]],
        "missingness_profile": columns[[*about, "column_name", "missing"]].assign(
            missing_rate=columns["missing"] / columns["source_rows"]
        ),
        "domain_source_summary": sources.groupby("domain_id", as_index=False).agg(
            files=("file", "size"), rows=("rows", "sum"), size_mb=("size_mb", "sum")
        ),
        "target_distribution": full.assign(positive_rate=full["churners"] / full["labelled"]),
        "impossible_values": impossible.melt(var_name="feature", value_name="values", ignore_index=False)
        .query("values > 0")
        .reset_index(),
        "modeling_summary": _with_rate(modelling),
        "domain_modeling_summary": _with_rate(
            modelling.groupby("domain_id", as_index=False).agg(
                datasets=("rows", "size"), rows=("rows", "sum"), churners=("churners", "sum")
            )
        ),
    }


def _with_rate(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(positive_rate=table["churners"] / table["rows"])
