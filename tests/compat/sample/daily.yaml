# The other formats, and a catalogue.
input: "days/{date}/"
output: daily
output_format: jsonl
dedup: {incremental: true}
language: false
quality: false
pii: false
toxicity: false
tokenize: {tokenizer: tokenizer.json, format: datatrove}
