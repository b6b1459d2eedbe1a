"""Speed, scale and accuracy, beside other tools: `make benchmarks`."""
