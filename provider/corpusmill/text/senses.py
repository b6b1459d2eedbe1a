"""Words that the default toxicity model always takes for abuse, and the subjects in which they are harmless."""

import re

_CLINICAL = (
    "anal|anus|breasts?|clitoris|ejaculat\\w+|erections?|genital\\w*|labia|masturbat\\w+|nipples?|orgasms?|penis(?:es)?"
    "|rect(?:um|al)|scrotum|semen|sex|sexual\\w*|sperm|testicles?|vagina[ls]?|vulva|buttocks|feces|faeces|f[ae]+cal"
)
# Each is the words, and what a text says if it uses them in their plain sense.
_SENSES = [
    (re.compile(rf"(?i)\b(?:{words})\b"), re.compile(rf"(?i)\b(?:{subject})"))
    for words, subject in (
        (
            f"{_CLINICAL}|balls?|holes?|shaft|head|mouth|hair|skin",
            "anatom|arter|bladder|canal|cancer|cells|cervi|diagnos|disease|doctor|duct|examin|fertili[sz]|gland|hormon"
            "|infection|intestin|medical|membran|muscl|muscular|nerve|organs?\\b|ovar|patient|pelvi|pregnan|reproduc|sphincter"
            "|surg|symptom|test[ie]s|tissue|tract|urethra|urin|uter|glans|erectile|foreskin",
        ),
        (
            "bitch(?:es)?",
            r"breed|canine|dogs?\b|estrus|oestrus|hound|kennel|litter|mating|nurs|pregnan|pupp|pups|spay|whelp|vet\b",
        ),
        (
            "cocks?|tits?|boob(?:y|ies)|shags?",
            r"birds?\b|chicks|crow(?:s|ed|ing)?\b|eggs|farm(?:yard)?s?\b|feather|hens?\b|nest|plumage|poultry|rooster|species",
        ),
        (
            "cocks?|nipples?|nuts?|screws?|screwed|suck(?:s|ed|ing)?",
            "bolt|drain|hose|pipe|pump|thread|valve|washer|wrench",
        ),
        ("ass(?:es)?|jackass(?:es)?", r"bray|camel|cart\b|donkey|foal|graz|horse|mule|ox\b|oxen|saddle|species|wild"),
        ("pussy|pussies", r"cats?\b|catkin|kitten|meow|paws|purr|whisker|willow"),
        ("pricks?|suck(?:s|ed|ing)?", r"blood|finger|infant|insect|lancet|milk|needle|sap\b|thorn"),
        ("bastards?", "heir|illegitima|inherit|king|legitim|throne|wedlock"),
        ("dykes?|dikes?", r"canal|flood|magma|polder|river|rocks?\b|sea\b"),
        ("hoes?", "garden|rake|soil|spade|weed"),
    )
]
_NAME = re.compile(r"(?<=[a-z] )Dick\b|\bDick(?= [A-Z][a-z])")
_FEWEST_SIGNS = 2
_ADDRESSES_SOMEONE = re.compile(
    r"(?i)(?:\b(?:you|you're|youre|u|ur|he's|she's|(?:he|she) is|my|such|son of|sons of)(?: \w+){0,2} )\Z"
)


class PlainSenses:
    """Of one text. Searching it for a subject is slow, so that waits for a sentence with one of the subject's words."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._subjects: dict[re.Pattern[str], bool] = {}

    def _is_about(self, signs: re.Pattern[str]) -> bool:
        if signs not in self._subjects:
            self._subjects[signs] = len(set(map(str.lower, signs.findall(self._text)))) >= _FEWEST_SIGNS
        return self._subjects[signs]

    def removed_from(self, sentence: str) -> str:
        """A word that someone is called stays."""
        sentence = _NAME.sub("", sentence)
        for words, signs in _SENSES:
            if words.search(sentence) and self._is_about(signs):
                sentence = words.sub(_if_said_of_someone, sentence)
        return sentence


def _if_said_of_someone(word: re.Match[str]) -> str:
    return word[0] if _ADDRESSES_SOMEONE.search(word.string[: word.start()][-40:]) else ""
