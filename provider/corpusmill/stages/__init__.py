"""Private: one module for each stage of `corpusmill.recipe.graph`.

A stage's `run(job)` runs in the job's driver. It lists pieces of work and has the job compute those that are missing.
The pieces' functions run in workers. They import `corpusmill.text` themselves, so that a driver loads no kernel.
"""
