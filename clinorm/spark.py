"""Annotation on PySpark. Each worker needs clinorm installed, and the model at the same path or id."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyarrow
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructField, StructType

import clinorm
from clinorm.formats.records import entities_type
from clinorm.modeling.errors import InputError


def annotate(df: DataFrame, text_column: str = "text", output_column: str = "entities", **options: Any) -> DataFrame:
    """`df` with a column of entities. `options` are `clinorm.load`'s. A null note has no entities."""
    if text_column not in df.columns:
        raise InputError(f"there is no column {text_column!r}: the columns are {', '.join(df.columns)}")
    if output_column in df.columns:
        raise InputError(f"there is already a column {output_column!r}: pass another output_column")

    def with_entities(batches: Iterator[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        nlp = _worker_pipeline(**options)
        for batch in batches:
            entities = nlp(batch.column(text_column).to_pylist())
            yield batch.append_column(output_column, pyarrow.array(entities, entities_type()))

    schema = StructType([*df.schema.fields, StructField(output_column, from_arrow_type(entities_type()))])
    return df.mapInArrow(with_entities, schema)


@lru_cache(maxsize=1)
def _worker_pipeline(**options: Any) -> Any:
    return clinorm.load(**options)
