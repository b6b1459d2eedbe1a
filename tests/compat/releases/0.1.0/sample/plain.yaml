# As many sections as need no download, so that the report has every key.
input: input/
output: plain
max_error_rate: 0.2
block: {sites: [adverts.example]}
repair: true
boilerplate: true
decontaminate: {benchmarks: [quiz.jsonl]}
tokenize: {tokenizer: tokenizer.json}
