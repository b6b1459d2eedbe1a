"""Runs the benchmarks, and prints their tables."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks import classifiers, many_shards, overhead, paraphrases, perplexity, placement, scale, speed
from benchmarks.accuracy import duplicates, judges, language, pii, redactions, rules, toxicity
from benchmarks.bench import Bench
from benchmarks.busy_starts import busy_starts
from benchmarks.curation_gain import curation_gain
from benchmarks.faults.report import faults
from benchmarks.gopher import gopher
from benchmarks.hard_inputs import hard_inputs
from benchmarks.inputs import DATA
from benchmarks.large.report import large
from benchmarks.media import report as media
from benchmarks.mixing import mixing
from benchmarks.optional_steps import optional_steps
from benchmarks.passages import passages
from benchmarks.runtime import added_file, large_inputs, nodes, s3_requests
from benchmarks.small_runs import small_runs
from benchmarks.web import report as web

SECTIONS = {
    "stages": speed.stages,
    "fineweb": speed.fineweb,
    "warc": speed.warc,
    "gopher": gopher,
    "small": small_runs,
    "passages": passages,
    "citations": paraphrases.citations,
    "vectors": paraphrases.vectors,
    "gain": curation_gain,
    "optional": optional_steps,
    "mix": mixing,
    "hard": hard_inputs,
    "overhead": overhead.overhead,
    "scale": scale.scale,
    "large": large,
    "copies": scale.copies,
    "shards": many_shards.many_shards,
    "added": added_file.added_file,
    "requests": s3_requests.requests_of_stages,
    "days": s3_requests.days,
    "plan": large_inputs.large_plan,
    "gzip": large_inputs.large_file,
    "nodes": nodes.nodes,
    "faults": faults,
    "starts": busy_starts,
    "placement": placement.placement,
    "duplicates": duplicates.duplicates,
    "pictures": media.pictures,
    "clips": media.clips,
    "media": media.speed,
    "rules": rules.rules,
    "language": language.language,
    "pii": pii.pii,
    "negatives": redactions.negatives,
    "secrets": redactions.secrets,
    "web": web.extractors,
    "pages": web.fineweb_pages,
    "toxicity": toxicity.toxicity,
    "toxic-bert": judges.toxicity,
    "second-opinion": judges.second_opinion_cost,
    "names": judges.names,
    "classifiers": classifiers.classifiers,
    "perplexity": perplexity.perplexity,
}


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--share", type=float, default=1, help="shrink the large inputs, for a quick try")
    arguments = parser.parse_args()
    if strangers := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section {strangers.pop()}; choose from {', '.join(SECTIONS)}")
    if not 0 < arguments.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    if arguments.sections != ["placement"] and not (DATA / "corpus").is_dir():
        parser.error(f"{DATA} holds no corpus; set CORPUSMILL_TEST_DATA to the folder of outside data")
    for section in arguments.sections or SECTIONS:
        # After a failure the folder stays, for its logs.
        folder = Path(tempfile.mkdtemp(prefix=f"corpusmill-{section}-"))
        for result in SECTIONS[section](Bench(folder, arguments.share)):
            print(result, flush=True)
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
