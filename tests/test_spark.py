import sys

import pytest
from synthetic import documents

import clinorm

pytestmark = pytest.mark.slow


def test_spark_gives_the_entities_of_one_process(monkeypatch):
    from pyspark.sql import SparkSession

    from clinorm.spark import annotate

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    texts = [None, "", *(document["text"] for document in documents(20))]
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        notes = spark.createDataFrame(list(enumerate(texts)), "number long, note string").repartition(3)
        rows = annotate(notes, "note").orderBy("number").collect()
        with pytest.raises(clinorm.InputError, match="no column 'text'"):
            annotate(notes)
    expected = clinorm.load()(texts)
    assert any(expected)
    assert [row.asDict(recursive=True)["entities"] for row in rows] == expected
