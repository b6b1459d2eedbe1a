"""A list of inputs that is too long for a command line, made of few files. DAG files import this too."""

COUNT = 600


def long_paths(folder):
    paths = [folder / f"{number:0>230}.jsonl" for number in range(COUNT)]
    assert sum(len(str(path)) for path in paths) > 128 * 1024
    return paths


def write_many_files(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(paths := long_paths(folder)):
        path.write_text(f'{{"text": "Document {number}"}}\n')
    return paths
