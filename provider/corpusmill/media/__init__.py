"""Pictures and clips: decoding them into thumbnails, and comparing those."""
