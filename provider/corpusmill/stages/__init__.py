"""Private: one folder for each stage, and `graph`, which lists them. No stage imports another.

A folder's `__init__.py` holds its declaration, and imports no data library. Its `run(job)` runs in the job's driver: it
reads manifests, has the job compute the pieces that are missing, and adds entries to its own manifest. The pieces'
functions run in workers. They import `corpusmill.text` themselves, so that a driver loads no kernel.
"""
