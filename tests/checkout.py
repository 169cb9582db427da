"""This checkout, and copies of it that a test may change."""

import shutil
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASED = CHECKOUT / "tests" / "stored_data" / "released"  # what earlier releases stored
TEMPLATES = CHECKOUT / "resources" / "templates"
SHARED = CHECKOUT.parent / "shared"  # further samples, whose tests are skipped where it is absent


def copy_checkout(target, *names):
    """Copy these files and folders of the checkout into `target`, which is returned."""
    target.mkdir(parents=True)
    for name in names:
        if (CHECKOUT / name).is_dir():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(CHECKOUT / name, target / name, ignore=ignore)
        else:
            (target / name).parent.mkdir(exist_ok=True)
            shutil.copy(CHECKOUT / name, target / name)
    return target
