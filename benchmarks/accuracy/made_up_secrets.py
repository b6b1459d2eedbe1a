"""Secrets that are drawn at run time, so that none stands in the repository, and values that only look like them."""

import base64
import hashlib
import random
import string
import textwrap
import uuid

_ALPHANUMERIC = string.ascii_letters + string.digits


def secrets(seed: int) -> dict[str, tuple[str, str]]:
    """By kind: a text with `{}` where the secret stands, and the secret."""
    chance = random.Random(seed)

    def draw(count: int, letters: str = _ALPHANUMERIC) -> str:
        return "".join(chance.choices(letters, k=count))

    def encoded(content: bytes) -> str:
        return base64.urlsafe_b64encode(content).decode().rstrip("=")

    def key(kind: str, newline: str) -> str:
        lines = textwrap.wrap(base64.b64encode(chance.randbytes(300)).decode(), 64)
        return newline.join([f"-----BEGIN {kind} KEY-----", *lines, f"-----END {kind} KEY-----"])

    digits, hexadecimal = string.digits, "0123456789abcdef"
    web_token = ".".join(map(encoded, [b'{"alg":"HS256"}', b'{"sub":"%d"}' % seed, chance.randbytes(32)]))
    return {
        "RSA key": ("The key:\n{}\nKeep it safe.", key("RSA PRIVATE", "\n")),
        "OpenSSH key": ("{}\n", key("OPENSSH PRIVATE", "\r\n")),
        "key in JSON": ('"private_key": "{}\\n",', key("PRIVATE", "\\n")),
        "key in a page": ("<p>{}</p>", key("EC PRIVATE", "<br>")),
        "key in a comment": ("// {}\n", key("PRIVATE", "\\r\\n")),
        "AWS key id": ("The id is {}.", "AKIA" + draw(16, string.ascii_uppercase + "234567")),
        "AWS secret": ("aws_secret_access_key = {}\n", draw(40, _ALPHANUMERIC + "/+")),
        "GitHub": ("Use {} to push.", "ghp_" + draw(36)),
        "GitLab": ("Use {} to push.", "glpat-" + draw(20)),
        "Slack": ("client = Client('{}')", f"xoxb-{draw(12, digits)}-{draw(13, digits)}-{draw(24)}"),
        "Stripe": ("curl -u {}:", "sk_live_" + draw(24)),
        "OpenAI": ("OpenAI('{}')", "sk-proj-" + draw(80)),
        "Google": ("?key={}&q=1", "AIza" + draw(35)),
        "Hugging Face": ("login('{}')", "hf_" + draw(34, string.ascii_letters)),
        "npm": ("_authToken={}\n", "npm_" + draw(36)),
        "SendGrid": ("Send with {} today.", f"SG.{draw(22)}.{draw(43)}"),
        "Telegram": ("The bot is {} now.", f"{draw(10, digits)}:AA{draw(33)}"),
        "web token": ("Cookie: session={};", web_token),
        "bearer": ('-H "Authorization: Bearer {}"', draw(40)),
        "password in a URL": ("postgres://app:{}@db.example.org/shop", draw(12)),
        "assigned": ('api_key = "{}"', draw(32)),
        "assigned hexadecimal": ('{{"clientSecret": "{}"}}', draw(32, hexadecimal)),
        "in the environment": ("export SERVICE_TOKEN={}\n", draw(28)),
        "typed and aligned": ('const apiKey: string \t = "{}";', draw(32)),
        "named like a public one": ("NEXTAUTH_SECRET={}\n", draw(32)),
        "in a pod": ("- name: API_KEY\n  value: {}\n", draw(32)),
        "password": ("password: '{}'", draw(14)),
    }


def lookalikes(seed: int) -> list[str]:
    chance = random.Random(seed)
    digest, name = hashlib.sha256(chance.randbytes(8)).hexdigest(), uuid.UUID(int=chance.getrandbits(128), version=4)
    return [
        f'sha256 = "{digest}"',
        f"commit {digest[:40]}",
        f'password_hash = "{digest}"',
        f'integrity="sha256-{base64.b64encode(bytes.fromhex(digest)).decode()}"',
        f'request_id = "{name}"',
        f'token = "{name}"',
        f'"NextToken": "{digest}"',
        'api_key = "YOUR_API_KEY_HERE"',
        'api_key = "<paste-the-key-here>"',
        'api_key = os.environ["SERVICE_API_KEY"]',
        "token = self.session.access_token",
        'secret = "name-of-the-kubernetes-secret"',
        'password = "${DB_PASSWORD}"',
        "postgres://user:password@localhost/shop",
        "ghp_" + "x" * 36,
        "AKIA" + "IOSFODNN7" + "EXAMPLE",
        'if line.startswith("-----BEGIN RSA ' + 'PRIVATE KEY-----"): return parse(line)',
    ]
