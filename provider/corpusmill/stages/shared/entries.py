"""The kinds of entries in manifests. They are all that passes from one stage to another."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from corpusmill.formats.records import Extent, Layout
from corpusmill.recipe.added_signals import Added
from corpusmill.recipe.filtering import Ranking
from corpusmill.runtime.pieces import Result, fingerprint
from corpusmill.runtime.selection import Selection
from corpusmill.runtime.shuffle import PartitionedFile
from corpusmill.store.files import ListedFile
from corpusmill.store.folder import File
from corpusmill.store.work import WorkFolder


@dataclass(frozen=True)
class Chunk:
    """Whole lines of a large compressed file, which `plan` has unpacked into the work folder."""

    file: File
    size: int
    stored_size: int
    """Its share of the compressed file's bytes."""


@dataclass(frozen=True)
class InputRange:
    """An input file, or a part of one."""

    file: ListedFile
    layout: Layout
    extent: Extent
    last_position: int | None = None
    """Where a trial run ends."""
    chunk: Chunk | None = None

    def in_words(self, work: WorkFolder) -> str:
        return f"the input from {self.file.location}:{self.extent.first_position} on"


@dataclass(frozen=True)
class InputGroup:
    """What one piece of `ingest` reads."""

    kind: ClassVar[str] = "input_groups"
    ranges: list[InputRange]
    inputs: list[int]
    """For each range, its number in the recipe's `inputs`."""
    size: int
    """Unpacked, by estimate."""
    source_name: str = ""
    predecessors: list[str] = field(default_factory=list, compare=False)

    @property
    def identity(self) -> str:
        return fingerprint(self.ranges)


@dataclass(frozen=True)
class History:
    """How a run stands to earlier data sets."""

    against: dict[str, str] = field(default_factory=dict)
    """The location of each set that it is deduplicated against, and a fingerprint of that set's index."""
    made_of: str = ""
    other_dates: list[str] = field(default_factory=list)
    """This and `made_of` go into the catalogue's entry."""


@dataclass(frozen=True)
class Overview:
    """What `plan` found out about the input as a whole. There is one."""

    kind: ClassVar[str] = "overview"
    shard_size: int
    first_inputs: str
    """For messages."""
    may_be_empty: bool
    """Whether a run without records is a quiet date, and not a mistake."""
    stored_bytes: int
    formats: dict[str, int]
    passed_over: Result
    passed_over_bytes: int
    missing_inputs: list[str]
    history: History
    revisions: dict[str, str]
    """The commit that was read of each input on the Hugging Face Hub."""


@dataclass(frozen=True)
class Drops:
    """Documents that a stage removed. `publish` gathers these from all stages."""

    kind: ClassVar[str] = "drops"
    file: File | None = None
    removed: list[Result] = field(default_factory=list)
    """A `stage` and a `reason`, the number of `documents`, and some `samples`."""
    duplicates_of_earlier: int = 0
    duplicates_of_dropped: int = 0
    source_name: str = ""
    twins_in: dict[str, int] = field(default_factory=dict)
    """With `sources`: of these duplicates, how many have their survivor in each."""


@dataclass(frozen=True)
class Shard:
    file: File
    documents: int
    first: str
    last: str
    """The `FILE:POSITION` of its first and last documents."""

    def in_words(self, work: WorkFolder) -> str:
        span = f"from {self.first} to {self.last}" if self.first != self.last else f"at {self.first}"
        return f"the shard {work.location}/{self.file.name} with the documents {span}"


@dataclass(frozen=True)
class IngestedShard(Shard):
    """Its file has `id`, `text`, `source_file` and `source_position`. The other files match it row for row."""

    keys: File
    """`id` and `digest`, which dedup reads without the text."""
    fields: File | None
    fields_schema: str
    has_chats: bool
    """If so, `fields` also has the column `TURNS`."""
    media: File | None = None
    """`MEDIA_COLUMNS`, if any record has a picture or a clip. Then `keys` and `fields` also have `HAS_MEDIA`."""


@dataclass(frozen=True)
class FileTally:
    name: str
    size: int
    counts: Result
    """A `losses.Tally` of the range that was read."""


@dataclass(frozen=True)
class Errors:
    file: File
    reasons: dict[str, int]
    by_file: list[Result]
    first: Result
    surely_lost_bytes: int


@dataclass(frozen=True)
class Ingested:
    """What was read from one input group. The order of the groups, their shards and their rows is the input's."""

    kind: ClassVar[str] = "documents"
    shards: list[IngestedShard]
    read: int
    """Documents and errors."""
    has_text: bool
    files: list[FileTally]
    errors: Errors | None
    drops: Drops
    named_files: File | None = None
    """The state of each picture or clip that was read by its path."""
    with_media: int = 0
    """The records that hold or name a picture or a clip, including the unreadable ones."""
    removed: int = 0
    """By `where`, block lists and edits."""
    with_url: int = 0
    without_url: int = 0
    where_fields: list[str] = field(default_factory=list)
    """Those of the fields in `where` that any document has."""
    changed: list[int] = field(default_factory=list)
    """The number of documents that each edit changed."""
    inputs: list[int] = field(default_factory=list)
    size: int = 0
    source_name: str = ""
    """This, `size` and `inputs` are the input group's."""


@dataclass(frozen=True)
class Duplicates:
    """A table of duplicates, partitioned by group of shards. The last stage to add any lists all of them."""

    kind: ClassVar[str] = "duplicates"
    table: PartitionedFile


@dataclass(frozen=True)
class Uncompared:
    """The documents that `semantic_dedup` passed over because its model cannot read them. There is one."""

    kind: ClassVar[str] = "uncompared"
    documents: int


@dataclass(frozen=True)
class Languages:
    """For each shard of an input group, a side file with `language` and `language_score`, if any."""

    kind: ClassVar[str] = "languages"
    files: list[File]


@dataclass(frozen=True)
class LanguageShard(Shard):
    """Survivors of dedup, by source. Its largest language comes first, and each is in the order of the input."""

    kind: ClassVar[str] = "shards"
    language: str
    size: int
    uncut: File | None = None
    """The same rows before boilerplate or repeated passages were cut from them."""
    source_name: str = ""
    predecessors: list[str] = field(default_factory=list, compare=False)

    @property
    def identity(self) -> str:
        return self.file.name


@dataclass(frozen=True)
class PassageSample:
    """A repeat and its first occurrence, each as a row of the shards of `split` and a byte of its text."""

    place: int
    offset: int
    twin: int
    twin_offset: int
    is_dropped: bool


@dataclass(frozen=True)
class Passages:
    """What was cut from one language shard for having stood before."""

    kind: ClassVar[str] = "passages"
    documents: int
    passages: int
    bytes: int
    samples: list[PassageSample]


@dataclass(frozen=True)
class Cluster:
    """One of the survivors that have the most duplicates."""

    kind: ClassVar[str] = "clusters"
    survivor: Result


@dataclass(frozen=True)
class Forgotten:
    """The `row` of each document of an ingested shard that was taken down. Other shards have no entry."""

    kind: ClassVar[str] = "forgotten"
    shard: int
    rows: File


@dataclass(frozen=True)
class Signals:
    """Side files that match a language shard row for row. `filter` joins those of all stages."""

    kind: ClassVar[str] = "signals"
    files: list[File]
    added: list[Added] = field(default_factory=list)
    """Their columns that neither are usual signals nor follow from the recipe's sections."""
    edits: list[File] = field(default_factory=list)
    """Those of the files whose spans are cut or redacted."""
    null_signals: list[str] = field(default_factory=list)
    waits_for: list[str] = field(default_factory=list)
    """The tasks of containers that have yet to add a file."""


@dataclass(frozen=True)
class Labelled:
    """What one language model answered for one source."""

    kind: ClassVar[str] = "labelled"
    name: str
    source_name: str
    labels: dict[str, int]
    unlabelled: int
    prompt_tokens: int
    answer_tokens: int


@dataclass(frozen=True)
class Cutoff:
    """Where one `top` or `bottom` of one source ends."""

    kind: ClassVar[str] = "cutoffs"
    source_name: str
    ranking: Ranking
    selection: Selection
    ranked: int


@dataclass(frozen=True)
class Kept:
    """What `filter` kept of a language shard."""

    kind: ClassVar[str] = "kept"
    kept: int
    file: File | None
    numbers: File | None
    """The number of each kept document."""
    span: list[Any]
    """The lowest and the highest of those."""
    signals: File
    added: list[Added]
    kept_by_input: list[tuple[int, int]]
    infinite_fields: list[str]
    ranges: dict[str, list[float]]
    benchmark_hits: dict[str, int]
    pii: dict[str, int]
    chats: int | None
    """None if the run has no chats at all, and so no column `messages`."""


@dataclass(frozen=True)
class TokenFiles:
    ids: File
    index: File
    mask: File | None = None


@dataclass(frozen=True)
class Tokens:
    """Of the kept documents of a language shard."""

    kind: ClassVar[str] = "tokens"
    files: TokenFiles | None = None
    by_input: list[int] = field(default_factory=list)
    keys: File | None = None
    """A hash of what each document's tokens were made from."""
    chat_template: str = ""
    """Where the template of its chats is from."""


@dataclass(frozen=True)
class MixPart:
    """One file of the training set or the validation set, in order."""

    kind: ClassVar[str] = "mix_parts"
    split: str
    files: TokenFiles
    table: File
    """`id`, `source_name` and `tokens` of each document."""
    sequences: int
    tokens: int


@dataclass(frozen=True)
class MixShare:
    """What the mix takes of one source, for the report."""

    kind: ClassVar[str] = "mix_shares"
    source_name: str
    weight: float
    available_tokens: int
    train_documents: int
    train_tokens: int
    validation_documents: int
    validation_tokens: int


def shards_of(ingested: list[Ingested]) -> list[IngestedShard]:
    return [shard for group in ingested for shard in group.shards]


def languages_of(ingested: list[Ingested], identified: list[Languages]) -> list[File | None]:
    """The side file of each shard, where its source has languages identified."""
    entries = zip(ingested, identified or [Languages([])] * len(ingested), strict=True)
    return [entry.files[n] if entry.files else None for group, entry in entries for n in range(len(group.shards))]
