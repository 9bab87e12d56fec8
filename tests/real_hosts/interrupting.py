"""Run as `interrupting.py PROGRAM...`: prompts Claude Code, and does what Esc does once the file `begun` exists."""

import json
import os
import subprocess
import sys
import time

with subprocess.Popen([*sys.argv[1:], "--input-format", "stream-json"], stdin=subprocess.PIPE, text=True) as host:

    def send(**message):
        print(json.dumps(message), file=host.stdin, flush=True)

    send(type="user", message={"role": "user", "content": "go"})
    while not os.path.exists("begun"):
        time.sleep(0.1)
    send(type="control_request", request_id="1", request={"subtype": "interrupt"})
    time.sleep(3)
