"""The test for running prose, outside English: how many of a language's commonest function words a text holds."""

import pyarrow as pa
import pyarrow.compute as pc

_BETWEEN_SPACES = {
    "ar": "في من على أن إلى عن مع التي الذي هذا هذه ما لا أو كان بين بعد كل",
    "de": "der die das und in zu den von mit ist für auf im nicht ein eine sich dem",
    "es": "de la que el en y a los del se las por un para con una es no",
    "fr": "de la le et les des en à un une du est que pour dans qui sur pas",
    "hi": "के में की है और से का को पर ने हैं एक यह भी लिए कि",
    "it": "di e il la che in a per un è del non una con della le i da",
    "pt": "de a o que e do da em um para com não uma os no na se por",
    "ru": "и в на с не что по к а из для как от о за это у но или при",
}
_ANYWHERE = {
    "ja": "の に は を た が で て と し も な から ます です",
    "th": "ที่ และ ของ ใน การ เป็น มี ได้ ไม่ จะ ให้ ว่า",
    "zh": "的 是 在 了 和 有 不 为 為 与 與 也 就 这 這 中 上 以 而 到",
}
_ENDING_A_WORD = {"ko": "은 는 이 가 을 를 의 에 로 와 과 도 에서 하고"}
_SPELLINGS = {
    language: [frame.format(word) for word in words.split()]
    for frame, lists in ((" {} ", _BETWEEN_SPACES), ("{}", _ANYWHERE), ("{} ", _ENDING_A_WORD))
    for language, words in lists.items()
}


def count_function_words(texts: pa.Array, language: str) -> pa.Array:
    """Null for a language without a list."""
    if language not in _SPELLINGS:
        return pa.nulls(len(texts), pa.int64())
    return pa.array(sum(pc.match_substring(texts, word).cast(pa.int64()).to_numpy() for word in _SPELLINGS[language]))
