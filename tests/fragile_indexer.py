"""Indexes a folder and dies on cue: ARCHIVE VIDEOS SETTINGS HOW WHEN.

HOW is "step" (killed at that SQL statement or file operation), "kill" (after that many seconds), "interrupt" (once that
many files are done), or "full" (no file may grow past that many bytes). A run that ends by itself prints its steps and
its seconds.
"""

import itertools
import json
import os
import resource
import signal
import sqlite3
import sys
import threading
import time

from storyreel import Archive

folder, videos, settings, how, when = sys.argv[1:]
archive, steps, connect = Archive(folder, **json.loads(settings)), itertools.count(), sqlite3.connect
archive.close()


def step():
    if next(steps) == float(when) and how == "step":
        os.kill(os.getpid(), signal.SIGKILL)


def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(lambda sql: sql.startswith(("COMMIT", "BEGIN IMM", "UPDATE", "DELETE")) and step())
    return connection


def audit(event, arguments):
    if event in ("open", "os.mkdir", "os.remove", "os.rename", "os.rmdir") and str(arguments[0]).startswith(folder):
        step()


def progress(state):
    if how == "interrupt" and state.done_files == int(when) and not interrupted.is_set():
        interrupted.set()
        os.kill(os.getpid(), signal.SIGINT)


interrupted = threading.Event()
signal.signal(signal.SIGINT, signal.default_int_handler)
if how == "step":  # Only then: sqlite3 swallows whatever is raised in a trace callback, Ctrl-C included.
    sqlite3.connect = traced
    sys.addaudithook(audit)
if how == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(when), int(when)))
if how == "kill":  # Not a daemon, so it also kills a run that ends first.
    threading.Timer(float(when), os.kill, (os.getpid(), signal.SIGKILL)).start()
began = time.monotonic()
archive.index([videos], progress=progress)
print(next(steps), time.monotonic() - began)
