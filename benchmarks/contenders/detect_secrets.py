"""detect-secrets with its default plugins and filters. It finds lines in files, so each text becomes a file."""

from pathlib import Path

from detect_secrets import SecretsCollection
from detect_secrets.settings import default_settings

from benchmarks.contenders.protocol import Work, column, serve


def secrets(folder: Path, output: Path) -> Work:
    files = []
    for number, text in enumerate(column(folder, "text").to_pylist()):
        files.append(output / f"{number}.py")
        files[-1].write_text(text)

    def work() -> list[bool]:
        found = SecretsCollection()
        with default_settings():
            for file in files:
                found.scan_file(str(file))
        return [bool(found[str(file)]) for file in files]

    return work


if __name__ == "__main__":
    serve(secrets)
