"""Runs the program that TFRT_TOOL names."""

import json
import os
import subprocess

TOOL = os.environ["TFRT_TOOL"]


def call(*arguments, given=b""):
    data = given.encode() if isinstance(given, str) else given
    done = subprocess.run(
        [TOOL, *arguments], input=data, capture_output=True, timeout=60, check=False
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def answers(model, requests, *flags):
    """Send text, or a list of objects, to `run`. The exit status must agree with the answers."""
    if isinstance(requests, list):
        requests = "".join(json.dumps(request) + "\n" for request in requests)
    status, out, err = call("run", model, *flags, given=requests)
    lines = [json.loads(line) for line in out.split("\n")[:-1]]
    assert status == any("error" in line for line in lines), f"exit status {status}: {err}"
    return lines
