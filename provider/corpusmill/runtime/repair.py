"""What to redo when a work file turns out to be missing or damaged."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from corpusmill.errors import StorageError
from corpusmill.runtime.declaration import Stage
from corpusmill.runtime.executor import Executor
from corpusmill.runtime.inputs import RunManifests
from corpusmill.runtime.pieces import files_in, key_of, marker_of
from corpusmill.store.work import DamagedFileError, WorkFolder

_MOST_REPAIRS_OF_A_FILE = 3
_PIECES_PER_CALL = 16


def _forget_damaged(work: WorkFolder, keys: Sequence[str]) -> None:
    for key in keys:
        own = (file for file in files_in(work.intact_record(marker_of(key))) if key_of(file.name) == key)
        if any(work.read_if_intact(file) is None for file in own):
            work.delete(marker_of(key))


class Repairs:
    def __init__(self, work: WorkFolder, executor: Executor) -> None:
        self._work, self._executor = work, executor
        self._by_file: Counter[str] = Counter()
        self._by_stage: Counter[str] = Counter()
        self._checked: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._by_file)

    def stages_to_redo(self, damage: DamagedFileError, stages: Sequence[Stage], manifests: RunManifests) -> list[Stage]:
        """Forgets the file's piece. Of the stages, it returns the one that made the file and those after it."""
        self._by_file[damage.name] += 1
        if self._by_file[damage.name] > _MOST_REPAIRS_OF_A_FILE:
            raise StorageError(f"{damage}, although it was written again. Check the storage.") from None
        print(f"corpusmill: {damage}; computing it again")
        self._executor.events.add("file_damaged", file=damage.name)
        key = key_of(damage.name)
        self._work.delete(marker_of(key))
        for index, stage in enumerate(stages):
            manifest = manifests.of(stage)
            if key == manifest.key or key in manifest.needs():
                self._check_all_if_repeated(stage.name, manifest.needs())
                return list(stages[index:])
        # It is the running stage's own file, unless the list that names it is damaged too.
        self._check_all_if_repeated("", self._executor.wanted)
        return list(stages) if self._by_file[damage.name] > 1 else []

    def _check_all_if_repeated(self, stage: str, keys: set[str]) -> None:
        """If many files are damaged, to find them one at a time would start the stage over for each."""
        self._by_stage[stage] += 1
        if self._by_stage[stage] > 1:
            self.forget_damaged(keys)

    def forget_damaged(self, keys: set[str]) -> None:
        unchecked = sorted(keys - self._checked)
        self._checked |= keys
        batches = (unchecked[start : start + _PIECES_PER_CALL] for start in range(0, len(unchecked), _PIECES_PER_CALL))
        calls = [(batch[0], partial(_forget_damaged, self._work, batch)) for batch in batches]
        self._executor.call("file checks", calls, only_reads=True)
