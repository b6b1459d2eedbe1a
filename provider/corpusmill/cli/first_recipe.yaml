# yaml-language-server: $$schema=./$schema

# A file, folder or glob, or a list of them, on disk or on S3. Relative paths start at this file's folder.
input: $input
output: $output

# Defaults for everything below. `default` is gentle, for any language. `fineweb` and `fineweb2` are strict, for web text.
# `code` is for source code, and `chat` for chats.
preset: $preset

# The rest are examples: remove the "# " before one to use it. `false` switches a section off, as in `pii: false`.

# The fields that hold the text and the id, if they have unusual names.
# columns: {text: article, id: key}

# Keep the headings, tables and code of web pages, as Markdown.
# html: {format: markdown}

# How similar two documents have to be for the later one to be dropped, and which repeated passages to cut.
# dedup: {fuzzy: {threshold: 0.9}, substring: {min_bytes: 200}}

# Keep only these languages.
# language: {keep: [en, de]}

# The published rule sets, which are stricter than the default preset's `junk`.
# quality: {rules: [gopher_repetition, gopher, c4, fineweb]}

# What to do with personal data: redact, drop or annotate.
# pii: {action: drop}

# Drop documents by their URL, and cut the lines that many documents share.
# block: {sites: [spam.example]}
# boilerplate: {min_documents: 100}

# Drop documents that quote a benchmark's items.
# decontaminate: {benchmarks: [evals/test.jsonl]}

# Bounds on any signal. The report of a run shows what other limits would keep.
# filter: {word_count: {min: 50}}

# A Hugging Face repository, or a tokenizer.json.
# tokenize: {tokenizer: openai-community/gpt2, format: megatron}

# When Airflow runs it.
# schedule: "@daily"

# Where Ray runs, in place of this machine.
# cluster:
#   kind: kuberay
#   image: registry.example.com/corpusmill-worker:0.1.0
#   namespace: team-a
#   workers: {replicas: 4, cpu: 8, memory: 32Gi}
