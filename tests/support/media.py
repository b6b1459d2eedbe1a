"""Made-up pictures, clips and WebDataset files."""

import io
import tarfile

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image


def picture(seed, size=(200, 150)):
    """Smooth patches of colour, as a photo has from afar."""
    return Image.fromarray(np.random.default_rng(seed).integers(40, 216, (9, 12, 3), np.uint8)).resize(size)


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def half(image):
    return image.resize((image.width // 2, image.height // 2))


def clip(scenes, format="mp4", codec="libx264", rate=24, size=(128, 96), rotation=0, **options):
    """Each scene is a seed, whose picture drifts past for a second."""
    with av.open(file := io.BytesIO(), "w", format, options) as container:
        stream = container.add_stream(codec, rate, {"preset": "ultrafast"} if codec == "libx264" else {})
        stream.width, stream.height = size[::-1] if rotation else size
        if rotation:
            stream.set_display_rotation(rotation)
        for scene in map(picture, scenes):
            for left in (np.arange(rate) + 0.5) * 20 / rate:
                frame = scene.resize(size, box=(left, 0, left + 180, 150)).rotate(-rotation, expand=True)
                container.mux(stream.encode(av.VideoFrame.from_image(frame)))
        container.mux(stream.encode())
    return file.getvalue()


def tar(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def write_records(path, values, field="image", caption="image"):
    """A Parquet file, from each record's id to the value of its field."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": list(values), "text": [caption] * len(values), field: list(values.values())}), path)
    return path


def twins(dataset):
    return {id: row["duplicate_of"] for id, row in dataset.dropped.items()}


def errors(dataset):
    return [row["reason"] for row in dataset.rows("errors")]
