"""The tests in these folders mean something only inside an imitation, where `test_imitations.py` runs them."""

import os

collect_ignore = [] if os.environ.get("IN_AN_IMITATION") else ["folding", "macos", "windows"]
