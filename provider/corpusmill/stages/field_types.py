"""The one type that each of the input's other fields has in every shard after `split`."""

import base64

import pyarrow as pa

from corpusmill.formats.fields import at_risk, misfits, unify
from corpusmill.formats.padding import without_padding
from corpusmill.stages.ingested_shards import Shard
from corpusmill.stages.job import Job
from corpusmill.store.folder import Folder
from corpusmill.store.pieces import Result, step

VERSION = 2


def read_schema(encoded: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))


def _encoded(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


@step(VERSION)
def misfit_fields(work: Folder, key: str, fields_file: str, common: str) -> Result:
    schema = read_schema(common)
    return {"fields": misfits(work.read_table(fields_file, schema.names).select(schema.names), schema)}


def common_schema(job: Job, shards: list[Shard]) -> str:
    """Where the types alone do not tell whether a value would change, workers look at the values."""
    schemas = {encoded: read_schema(encoded) for encoded in dict.fromkeys(shard.fields_schema for shard in shards)}
    common = unify(schemas.values())
    doubts = {
        encoded: _encoded(pa.schema(map(common.field, names)))
        for encoded, own in schemas.items()
        if (names := at_risk(own, common))
    }
    pieces = [
        misfit_fields(shard.fields_file, doubts[shard.fields_schema])
        for shard in shards
        if shard.fields_file and shard.fields_schema in doubts
    ]
    mixed = {name for result in job.compute("field types", pieces) for name in result["fields"]}
    common = unify(schemas.values(), mixed) if mixed else common
    return _encoded(without_padding(common, ([(schemas[shard.fields_schema], shard.documents)] for shard in shards)))
