"""Private keys, tokens of well-known formats, passwords in URLs, and random values under names such as `api_key`."""

import re
from collections.abc import Callable

from corpusmill.text.pii.candidate import Candidate, Finder, Span

_KEY_HEADER = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# The body ends at the first two hyphens, so no search runs on from one header past the next.
_PRIVATE_KEY = rf"{_KEY_HEADER}(?:[^\x00-]|-[^\x00-])*(?:-{{4,5}} ?END [A-Z0-9 ]{{1,42}}-{{4,5}})?"
_KEY_LINES = re.compile(r"(?:(?:\\[rn]|<br ?/?>|&#\w+;|\W){0,40}?[A-Za-z0-9+/]{16,}+={0,2})++")
_B, _U = "[A-Za-z0-9]", "[A-Za-z0-9_-]"
# Each is a prefix, and then what is random.
_TOKENS = (
    ("AKIA|ASIA|ABIA|ACCA", "[A-Z0-9]{16}\\b"),  # AWS
    ("gh[pousr]_", f"{_B}{{36,}}"),
    ("github_pat_", r"\w{50,}"),
    ("gl(?:pat|rt|dt|ptt|cbt|soat)-", f"{_U}{{20,}}"),
    ("xox[abeoprs]-|xapp-", f"[0-9]+-{_U}{{10,}}"),  # Slack
    ("https://hooks\\.slack\\.com/services/", f"T{_B}+/B{_B}+/{_B}{{20,}}"),
    ("https://discord(?:app)?\\.com/api/webhooks/", f"[0-9]{{16,}}/{_U}{{60,}}"),
    ("[sr]k_(?:live|test)_|whsec_", f"{_B}{{20,}}"),  # Stripe
    ("sk-(?:proj|svcacct|admin|ant|or)-", f"{_U}{{32,}}"),  # OpenAI, Anthropic, OpenRouter
    ("sk-", f"{_B}{{32,}}"),
    ("AIza", f"{_U}{{35}}"),  # Google
    ("ya29\\.|GOCSPX-", f"{_U}{{24,}}"),
    ("SG\\.", f"{_U}{{20,24}}\\.{_U}{{40,}}"),  # SendGrid
    ("npm_|hf_|gsk_|r8_|lin_api_|ntn_|pplx-|xai-", f"{_B}{{34,}}"),
    ("pypi-AgE|hvs\\.|dckr_pat_|ATATT|sq0(?:atp|csp)-|glsa_|nvapi-", f"{_U}{{22,}}"),
    ("do[opr]_v1_|shp(?:at|ca|pa|ss)_|dapi|key-|SK", "[0-9a-f]{32,64}"),  # DigitalOcean to Twilio
    ("AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    ("(?:bot)?[0-9]{8,10}:AA", f"{_U}{{32,34}}"),  # Telegram
    ("[MNO]", f"{_B}{{23,25}}\\.{_U}{{6}}\\.{_U}{{27,38}}\\b"),  # Discord
    ("eyJ", f"{_U}{{8,}}\\.eyJ{_U}{{4,}}\\.{_U}{{16,}}"),  # A signed JSON Web Token
)
_TOKEN = "|".join(f"(?:{prefix})({rest})" for prefix, rest in _TOKENS)
_IN_A_URL = r"://([^\s\x00/:@\"'<>?#]{0,64}):([^\s\x00/\"'?]{1,128})@[A-Za-z0-9\[${<]"
_IN_A_COMMAND = r"curl [^\n\x00]{0,40}?(?:-u|--user) [\"']?([\w.@-]{1,40}):([^\s\x00\"']{6,})"
_PUTTY_KEY = r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]{16,}\s+)*[A-Za-z0-9+/=]{16,})"
_NAMES = (
    r"(?:(?:api|app|access|secret|private|auth|account|client|consumer|encryption|signing|master|license|subscription)"
    r"[ .-]?key|[_?&]key|secret|token|passw(?:or)?d|passphrase|passwort|_?pwd|_pass|credentials?|_auth)"
    r"(?:[_-]?(?:base|prod|production|staging|dev|live|test|value|v?[0-9]))?"
)
_QUOTE = r"\\?[\"'`]"
# As languages, files of settings and commands write it.
_GETS = (
    rf"(?:{_QUOTE}\]?)?(?:: ?str(?:ing)?)?[ \t]*(?:=>|:=|[:=>]| is)[ \t]*|{_QUOTE}, ?|\(| "
    rf"|{_QUOTE}?\s+value(?:=|: )"
)
_VALUE = rf"(?:[bur]?{_QUOTE}([^\s\x00\"'`\\]{{8,}})|(?:base64:)?([A-Za-z0-9+/=_.~!@#$%^*?-]{{8,}}))"
_ASSIGNED = rf"(?i:{_NAMES}(?:{_GETS})|\b(?:bearer|authorization[\"']?: ?[\"']?(?:basic|token)) ){_VALUE}"
_LONGEST_TOKEN = 4000

_PLACEHOLDER = re.compile(
    r"(?i)example|sample|your|dummy|change_?me|placeholder|redacted|xxxx|\*\*\*|\.\.\.|^\$\w+$|^[A-Z]+(?:_[A-Z]+)+$|^[$%]?[{(<\[].*[})>\]]s?$|^[$%]?\{|^<"
)
_USUAL_PASSWORD = re.compile(
    r"(?i)[\W_]*(?:(?:(?:my|db|the|some|test|user|proxy|secret)[_-]?){0,2}(?:pass(?:w(?:or)?d)?|pwd?|secret|token|key|foo|bar|baz|test|user(?:name)?|[a-z]|x-oauth-basic|%s"
    r"|passwort|kennwort|mot.?de.?passe|contraseña|senha|lösenord|wachtwoord|hasło|heslo|passord|clau|clave|katasandi|пароль))?[\W_]*"
)
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_UNPRONOUNCEABLE = re.compile(r"(?i)\A[^aeiouy]+\Z|[^aeiouy]{5}|[aeiou]{4}|q[^ul]|[jvwxz][^aeiouyhnrstcp]")
_ATTRIBUTE = re.compile(r"[A-Za-z_]{1,30}\d{0,3}(?:\.[A-Z]?[a-z_]{1,30}\d{0,3})+|(?:/[\w.-]+){2,}")
# Keys that are meant to be shown, and tokens that only mark a place in a listing or a request.
_IS_PUBLIC = re.compile(
    r"(?i)(?:public|publishable|next|page|continuation|idempotency|request|sync|csrf|xsrf|cache|primary|foreign|sort)"
    r"[_-]?(?:page|key)?[_-]?(?:token|key)\W{1,20}\Z"
)
_HASHED = re.compile(r"\$(?:\d[abxy]?|argon2|pbkdf2|apr1|y)\b|pbkdf2|(?i:(?:scram-)?(?:sha|md)-?\d+[$:-])|%[sd]")


def _is_random(value: str) -> bool:
    """Names and phrases are mostly words that can be spoken, and random characters seldom form any."""
    if len(set(value)) < min(len(value) // 2, 9) or "123456" in value or "abcdef" in value.lower():
        return False
    if re.fullmatch(r"[0-9a-fA-F]{16,}", value):
        return not value.isdigit()
    spoken = sum(len(word) for word in _WORD.findall(value) if len(word) > 2 and not _UNPRONOUNCEABLE.search(word))
    letters = sum(map(str.isalpha, value))
    is_a_name = re.fullmatch(r"[A-Za-z]+[0-9]{0,3}(?:[._/-]+[A-Za-z]*[0-9]{0,4})+", value) and value in (
        value.lower(),
        value.upper(),
    )
    if len(re.findall(r"[A-Za-z][0-9]+[A-Za-z]", value)) >= 3 and not is_a_name:
        return True
    return not is_a_name and letters > 2 and spoken < (0.7 if letters < len(value) * 0.93 else 0.6) * letters


def _private_key(found: re.Match[str]) -> Span | None:
    """Code that only names the header has no lines of base64 after it."""
    if not (line := re.search(r"[A-Za-z0-9+/]{32,}", found[0][:400])):
        return None
    encoded = sum(map(len, re.findall("[A-Za-z0-9+/]{16,}", found[0])))
    if re.search("END [^-]+-+\\Z", found[0][-60:]) and encoded > len(found[0]) / 4:
        return found.span()
    lines = _KEY_LINES.match(found[0], line.start())
    return lines and (found.start(), found.start() + lines.end())


def _token(found: re.Match[str]) -> Span | None:
    random = next(filter(None, found.groups()))
    is_made_up = len(set(random) - set("-_./")) <= 3 or re.search("(?i)example|your|x{6}", random)
    return None if is_made_up else found.span()


def _password(found: re.Match[str]) -> Span | None:
    user, password = found.groups()
    return (
        None
        if password == user or _PLACEHOLDER.search(password) or _USUAL_PASSWORD.fullmatch(password)
        else found.span(2)
    )


def _assigned(found: re.Match[str], before: str, after: str) -> Span | None:
    start, is_quoted = found.start(found.lastindex or 0), found.lastindex == 1
    name, value = found.string[:start].lower(), found[1] or found[2].rstrip(".?")
    is_code = not is_quoted and (after[:1] in ("(", "[") or _ATTRIBUTE.fullmatch(value))
    if is_code or _USUAL_PASSWORD.fullmatch(value) or _IS_PUBLIC.search(before + name):
        return None
    if _PLACEHOLDER.search(value) or _HASHED.match(value) or value.startswith("="):
        return None
    # A name that says little, or a mere space after it, needs a value that leaves no doubt.
    if re.match(r"[_?&]key|(?!pass)\w+[ (][\"']?\Z", name) and not re.search(
        "api|app|secret|access|private|auth|bearer", before + name
    ):
        is_secret = len(value) >= 24 and not _UUID.fullmatch(value) and value.isalnum() and _is_random(value)
    elif "pass" in name or "pwd" in name:
        # People make passwords of words, digits and signs.
        is_mixed = re.search("[a-z]", value) and re.search("[A-Z!@#$%^&*]", value) and re.search(r"[0-9]", value)
        is_secret = "passw" not in value.lower() and bool(is_mixed or _is_random(value))
    else:
        is_secret = len(value) >= 16 and not _UUID.fullmatch(value) and _is_random(value)
    return (start, start + len(value)) if is_secret else None


_KINDS: tuple[tuple[str, Callable[[re.Match[str]], Span | None]], ...] = (
    (_PRIVATE_KEY, _private_key),
    (rf"\b(?:{_TOKEN})", _token),
    (_IN_A_URL, _password),
    (_IN_A_COMMAND, _password),
    (_PUTTY_KEY, lambda found: found.span(1)),
)


def _secret(candidate: Candidate) -> Span | None:
    """A token of a known format counts even as the value of a name that says little."""
    text = candidate.text[:_LONGEST_TOKEN]
    for pattern, judge in _KINDS:
        if (found := re.search(pattern, candidate.text if judge is _private_key else text, re.ASCII)) and (
            span := judge(found)
        ):
            return span
    found = re.match(_ASSIGNED, candidate.text, re.ASCII)
    return found and _assigned(found, candidate.before[-20:].lower(), candidate.after)


SECRET = Finder("|".join([*(pattern for pattern, _ in _KINDS), _ASSIGNED]), _secret)
