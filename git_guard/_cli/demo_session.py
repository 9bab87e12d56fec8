"""`git guard demo --review`: a few prompts' work on a small project, with something to find in it."""

import signal
import sys

from .. import _hosts
from . import serving
from .stage import Stage, staged

_CLIENT = '''\
"""A client for the orders service."""

import logging

import requests

log = logging.getLogger(__name__)


class Client:
    def __init__(self, url):
        self.url = url

    def fetch(self, path):
        response = requests.get(self.url + path, timeout=5)
        response.raise_for_status()
        return response.json()

    def orders(self, customer):
        """The customer's orders, newest first."""
        found = self.fetch(f"/customers/{customer}/orders")
        return sorted(found, key=lambda order: order["placed"], reverse=True)

    def cancel(self, order):
        log.info("cancelling order %s", order)
        return requests.delete(f"{self.url}/orders/{order}", timeout=5).ok
'''
_RETRIES = """\
    def fetch(self, path, attempts=3):
        for attempt in range(attempts):
            response = requests.get(self.url + path, timeout=5)
            if response.status_code < 500:
                break
            time.sleep(2**attempt)
"""
_CART = """\
def total(items, discount=0):
    amount = sum(item.price * item.count for item in items)
    return round(amount * (1 - discount), 2)
"""
_TESTS = """\
from shop.cart import total


def test_total(items):
    assert total(items) == 42.50
    assert total(items, discount=0.1) == 38.25
    assert total([]) == 0
"""
_FILES = {
    "shop/client.py": _CLIENT,
    "shop/cart.py": _CART,
    "tests/test_cart.py": _TESTS,
    "requirements.txt": "requests==2.32.3\n",
    "README.md": "# Shop\n\nOrders and carts.\n",
}


def open_review(no_browser: bool) -> None:
    print("An agent is working on a scratch project, which goes when you press Ctrl-C.", file=sys.stderr, flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it goes then too
    with staged(_FILES) as stage:
        stage.run("git", "add", ".")
        stage.run("git", "-c", "user.name=You", "-c", "user.email=you@example.com", "commit", "--message=Start")
        _work(stage)
        serving.serve(_hosts.request(str(stage.project), stage.env), 0, no_browser)


def _work(stage: Stage) -> None:
    stage.hook("UserPromptSubmit", prompt="Retry failed requests in the client, with a backoff")
    stage.edit("shop/client.py", "import logging\n", "import logging\nimport time\n")
    stage.edit(
        "shop/client.py", _CLIENT[_CLIENT.index("    def fetch") : _CLIENT.index("        response.r")], _RETRIES
    )
    stage.hook("Stop")
    stage.put("README.md", _FILES["README.md"] + "\nThis line is your own, so it is not up for review.\n")

    stage.hook("UserPromptSubmit", prompt="Find out why cancelling an order is slow")
    stage.shell("""perl -pi -e 's/log.info.*/print("DEBUG", order)/' shop/client.py""")
    stage.shell("echo py-spy==0.4.0 >>requirements.txt")
    stage.hook("Stop")

    stage.hook("UserPromptSubmit", prompt="Cap discounts at 5%, and get the tests passing")
    stage.edit("shop/cart.py", "(1 - discount)", "(1 - min(discount, 0.05))")
    stage.shell("perl -ni -e 'print unless /discount/' tests/test_cart.py")
    stage.hook("PreToolUse", tool_name="Bash", tool_input={"command": "git push --force origin main"})  # never run
    stage.hook("Stop")
