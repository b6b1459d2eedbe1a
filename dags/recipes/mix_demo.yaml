# Papers, code, chats and raw pages about a made-up harbour, curated into one training mix. docs/mix.md explains it.
sources:
  papers:
    input: mix_sample/papers/
    max_error_rate: 0.5    # One of the PDFs is a scan.
  code:
    input: mix_sample/tides/
    preset: code
    where: {programming_language: {not_in: [JSON]}}
  chats:
    input: mix_sample/chats.jsonl
    preset: chat
  web:
    input: mix_sample/pages/
    html: {format: markdown}
    filter: {word_count: {top: 0.9}}
output: ~/corpusmill/mix_demo
mix:
  tokens: 6k
  weights: {papers: 0.25, code: 0.25, chats: 0.15, web: 0.35}
  max_repeats: 4
  validation: 0.1
  sequence_length: 256
