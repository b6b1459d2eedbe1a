import ftfy
import pyarrow as pa
from ftfy.badness import BADNESS_RE
from hypothesis import given
from hypothesis import strategies as st

from corpusmill.text import repair
from tests.support.data import ARTICLES

CHARSETS = ("latin-1", "sloppy-windows-1252", "sloppy-windows-1251", "sloppy-windows-1253", "macroman", "cp437")
MOJIBAKE = st.builds(
    lambda text, charset: text.encode().decode(charset),
    st.sampled_from(["é", "à la", "“so”", "Привет", "中文", "ü ", "🙂", "\xa0", "ελ"]),
    st.sampled_from(CHARSETS),
)
ODD = st.sampled_from(["\n", "\r\n", " ", "\u2003", "\x1b[1m", "\x00", "\ufeff", "Ã", "Â ", "é»", "É€", "œ", "я", "a"])
TEXTS = st.lists(MOJIBAKE | ODD | st.from_regex(BADNESS_RE, fullmatch=True, alphabet=st.characters(codec="utf-8")))


@given(st.lists(TEXTS.map("".join), max_size=4))
def test_the_quick_search_for_damage_changes_nothing_of_what_ftfy_does(texts):
    mended = repair.repair_texts(pa.array(texts, pa.string())).to_pylist()
    assert mended == [ftfy.fix_text(text, repair._CONFIG) for text in texts]


def test_only_the_damaged_lines_reach_ftfy(monkeypatch):
    seen = []
    monkeypatch.setattr(ftfy, "fix_text", lambda line, config: seen.append(line) or "mended\n")
    texts = pa.array([*ARTICLES.values(), "“Fine”\ncafÃ©\nnaïve"])
    assert repair.repair_texts(texts).to_pylist() == [*ARTICLES.values(), "“Fine”\nmended\nnaïve"]
    assert seen == ["cafÃ©\n"]
