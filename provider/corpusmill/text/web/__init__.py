"""A web page's main text: lexbor parses it, kernels cut it into blocks, and a small model chooses among them."""
