"""The one type that each of the input's other fields has in every shard after `split`."""

import base64

import pyarrow as pa

from corpusmill.formats.fields import at_risk, misfits, unify
from corpusmill.formats.padding import without_padding
from corpusmill.runtime.job import Job
from corpusmill.runtime.pieces import step
from corpusmill.stages.shared.entries import IngestedShard
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


def read_schema(encoded: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))


def _encoded(schema: pa.Schema) -> str:
    return base64.b64encode(schema.serialize()).decode()


@step(version=3)
def misfit_fields(work: WorkFolder, key: str, fields: File, common: str) -> list[str]:
    schema = read_schema(common)
    return list(misfits(work.load_table(fields, schema.names).select(schema.names), schema))


def common_schema(job: Job, shards: list[IngestedShard]) -> str:
    """Where the types alone do not tell whether a value would change, workers look at the values."""
    schemas = {encoded: read_schema(encoded) for encoded in dict.fromkeys(shard.fields_schema for shard in shards)}
    common = unify(schemas.values())
    doubts = {
        encoded: _encoded(pa.schema(map(common.field, names)))
        for encoded, own in schemas.items()
        if (names := at_risk(own, common))
    }
    pieces = [
        misfit_fields(shard.fields, doubts[shard.fields_schema])
        for shard in shards
        if shard.fields and shard.fields_schema in doubts
    ]
    mixed = {name for names in job.compute("field types", pieces) for name in names}
    common = unify(schemas.values(), mixed) if mixed else common
    return _encoded(without_padding(common, ([(schemas[shard.fields_schema], shard.documents)] for shard in shards)))
