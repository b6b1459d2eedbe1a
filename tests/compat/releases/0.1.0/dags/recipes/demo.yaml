# A small multilingual sample with duplicates, junk, personal data and one broken line planted in it.
input: sample/
output: ~/corpusmill/demo
max_error_rate: 0.05
