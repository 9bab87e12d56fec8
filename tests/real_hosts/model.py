"""A scripted model on loopback, speaking the four wire formats that the hosts use.

Run as `model.py JOB.json` inside a network namespace: it serves the job's script, runs the job's
command, and writes what it was sent to the job's transcript.
"""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8099
URL = f"http://127.0.0.1:{PORT}"
# In a step's arguments, this stands for the command that the prompt puts in backticks.
AS_ASKED = "<the command in the prompt>"


def named(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def anthropic(call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": "mock", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if call:
        message["id"] += call["id"]
        block = {"type": "tool_use", "id": call["id"], "name": call["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    ending = {"stop_reason": "tool_use" if call else "end_turn"}
    return named(
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    )


def chat_completions(call):
    delta = {"role": "assistant", "content": "done"}
    if call:
        function = {"name": call["tool"], "arguments": json.dumps(call["arguments"])}
        item = {"index": 0, "id": call["id"], "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [item]}
    base = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    chunks = (
        {**base, "choices": [{"index": 0, "delta": delta}]},
        {**base, "choices": [ending], "usage": usage},
    )
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def responses(call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call and isinstance(call["arguments"], str):
        item = {"type": "custom_tool_call", "input": call["arguments"]}
    elif call:
        item = {"type": "function_call", "arguments": json.dumps(call["arguments"])}
    if call:
        item |= {"call_id": call["id"], "name": call["tool"]}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return named(
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response", "usage": usage}},
    )


def gemini(call):
    part = {"functionCall": {"name": call["tool"], "args": call["arguments"]}} if call else {"text": "done"}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"


WIRES = {
    "/messages": anthropic,
    "/chat/completions": chat_completions,
    "/responses": responses,
    ":streamGenerateContent": gemini,
}


class Model(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", PORT), Handler)
        self.script, self.played, self.requests = script, 0, []
        self.lock = threading.Lock()

    def next_call(self, request):
        """The next step, if this request offers its tool. Hosts also send requests of their own."""
        with self.lock:
            self.requests.append(request)
            if self.played == len(self.script):
                return None
            step = self.script[self.played]
            said = [each for each in request.get("messages", []) if each["role"] == "user"]
            opening, newest = json.dumps(said[:1]), said[-1:]
            if f'"name": "{step["tool"]}"' not in json.dumps(request.get("tools")):
                return None
            if step.get("to", "") not in opening or step.get("once", "") not in json.dumps(newest):
                return None
            self.played += 1
        if "meanwhile" in step:  # what the user does while the model thinks
            subprocess.run(["sh", "-c", step["meanwhile"]], check=True)
        arguments = json.dumps(step["arguments"])
        if AS_ASKED in arguments:
            arguments = arguments.replace(AS_ASKED, re.search(r"`(touch live-[\w-]+)`", json.dumps(request))[1])
        return {"id": f"call_{self.played}", "tool": step["tool"], "arguments": json.loads(arguments)}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        wire = next((wire for end, wire in WIRES.items() if self.path.partition("?")[0].endswith(end)), None)
        if wire is None:
            self.send_error(404)
            return
        stream = wire(self.server.next_call(json.loads(body))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(stream)))
        self.end_headers()
        self.wfile.write(stream)

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


def main(job):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    model = Model(job["script"])
    threading.Thread(target=model.serve_forever, daemon=True).start()
    try:
        return subprocess.run(job["argv"], stdin=subprocess.DEVNULL, timeout=job["limit"]).returncode
    finally:
        Path(job["transcript"]).write_text(json.dumps({"played": model.played, "requests": model.requests}))


if __name__ == "__main__":
    sys.exit(main(json.loads(Path(sys.argv[1]).read_text())))
