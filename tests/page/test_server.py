"""Who may ask the server what, and how it starts and ends."""

import http.client
import json
import os
import socket
import time
from urllib.parse import urlsplit

import psutil

from git_guard._page import server


def ask(address, method="GET", path="/", body=None, query=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    connection.request(method, f"{path}?{parts.query if query is None else query}", body, headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def test_only_the_page_itself_is_answered(work, serve):
    work.step("echo more >>src/a.py")
    address, before = serve(work.path).address, work.files()
    rejection = json.dumps({"action": "reject", "ids": [work.hunks()[0].id]})
    for path in ("/", "/view", "/files", "/image", "/pulse", "/static/page.css", "/do", "/none"):
        method, body = ("POST", rejection) if path == "/do" else ("GET", None)
        for options in (
            {"query": ""},
            {"query": "token=%C3%A9"},
            {"Host": "site.example"},
            {"Host": "localhost.site.example"},
        ):
            assert ask(address, method, path, body, **options).status == 403
        for origin in ("http://site.example", "null", "http://127.0.0.1:3000"):
            assert ask(address, method, path, body, Origin=origin).status == 403
    assert ask(address, "GET", "/do", rejection).status == 405
    assert work.files() == before

    response = ask(address, Host="localhost:8000")  # as through ssh
    assert "default-src 'none'" in response.headers["Content-Security-Policy"] and "more" in response.text
    assert "Set-Cookie" not in response.headers


def test_bad_requests_get_a_plain_answer(work, serve):
    work.step("echo more >>src/a.py")
    address, before = serve(work.path).address, work.files()
    bodies = ["", "[1]", "[" * 100_000, b"\xff", '{"action": 1}', '{"action": "none"}', '{"action": "keep", "ids": 1}']
    bodies += ['{"action": "reject", "ids": []}', '{"action": "undo", "id": "--force"}', '{"action": "back"}']
    bodies += ['{"action": "comment", "steps": ["x"], "text": "\\ud800"}']
    for body in bodies:
        response = ask(address, "POST", "/do", body)
        assert response.status == 409 and "bug" not in response.text, response.text
    response = ask(address, "POST", "/do", **{"Content-Length": str(1 << 30)})
    assert response.status == 413 and "at most 1.0 MiB" in response.text
    for more in ("id=zzzzz", "w=none", "id=%ff%00"):
        assert "There is no" in ask(address, query=f"{urlsplit(address).query}&{more}&files=-1&entries=x").text
    assert work.files() == before


def test_a_port_can_be_fixed_and_one_in_use_is_named(work, serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = work.guard("review", "--no-browser", "--port", port)
    assert done.returncode == 1 and f"cannot listen on port {port}: Address already in use" in done.stderr
    process = serve(work.path, "review", "--no-browser", "--port", port)
    assert ask(process.address).status == 200
    listening = [each.laddr for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", int(port))]


def test_it_ends_when_no_page_is_open(work, monkeypatch):
    monkeypatch.setattr(server, "_warm_up", lambda: None)  # it would change how this process collects garbage
    addresses = []
    server.serve(work.by_hand("review"), 0, addresses.append, idle=0.2)
    with socket.socket() as client:
        assert client.connect_ex(("127.0.0.1", urlsplit(addresses[0]).port))


def test_an_agent_starts_it_without_learning_the_token(home, work):
    browser = work.write(
        "../browser", '#!/bin/sh\necho "$1" | tee "$HOME/address.tmp"; mv "$HOME/address.tmp" "$HOME/address"\n'
    )
    browser.chmod(0o755)
    with work.call("./a-script"):
        refused = work.guard("review", "--no-browser")
        done = work.guard("review", env={"BROWSER": str(browser)}, check=True)
    while not (home / "address").exists():
        time.sleep(0.05)
    address = (home / "address").read_text().strip()
    try:
        assert ask(address).status == 200
        assert refused.returncode == 1 and "token" not in done.stdout + done.stderr + refused.stdout + refused.stderr
    finally:
        (ours,) = (each for each in psutil.process_iter(["cwd", "cmdline"]) if _is_the_server(each.info, work))
        ours.terminate()


def _is_the_server(info, work):
    return info["cwd"] == os.path.realpath(work.path) and "git_guard._cli.serving" in info["cmdline"]
