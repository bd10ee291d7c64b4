"""Programs that use a Recorder, each to be run as a process: programs.py NAME SPOOL."""

import itertools
import multiprocessing
import os
import signal
import sys
import time

import driftguard
from tests.pictures import scenes


def log(recorder, who, count=10):
    for number, image in enumerate(scenes(count, seed=1)):
        recorder.log(image, id=f"{who}-{number}")


def family(spool):
    """Nobody closes anything."""
    recorder = driftguard.Recorder(spool)
    log(recorder, "before")
    if not (preloaded := os.fork()):  # as gunicorn makes a worker
        log(recorder, "preloaded")
        sys.exit()
    children = [
        multiprocessing.get_context(how).Process(target=log, args=(recorder, how))
        for how in ("fork", "spawn")
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    os.waitpid(preloaded, 0)
    log(recorder, "after")
    assert not {"torch", "pandas", "pyarrow"} & {*sys.modules}


def doomed(spool):
    """Logs until it is killed, and has a child that lives on."""
    recorder, (image,) = driftguard.Recorder(spool), scenes(1, seed=1)
    if not os.fork():
        sys.stdin.read()
        os._exit(0)
    for number in itertools.count():
        recorder.log(image, id=number)
        if recorder.written:
            print(recorder.written, flush=True)
            os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(0.02)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
