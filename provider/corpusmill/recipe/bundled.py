"""Where the shipped DAGs and recipes are."""

from pathlib import Path


def dags_folder() -> Path:
    """Inside the package when it is installed from a wheel, and beside `provider/` in a checkout."""
    package = Path(__file__).parent.parent
    return package / "_dags" if (package / "_dags").is_dir() else package.parent.parent / "dags"


DEMOS = ("demo", "mix_demo")


def demo_recipe(name: str = "demo") -> Path:
    return dags_folder() / "recipes" / f"{name}.yaml"
