"""Runs code in a child process, so that a crash or a hang is one more failure."""

import multiprocessing
import os
import signal

MOST_CPU_SECONDS = 60


def _serve(pipe, threads, work, arguments):
    # The runtime starts its threads anew in a child.
    os.environ["JAGGED_NUM_THREADS"] = str(threads)
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
    try:
        for news in work(*arguments):
            pipe.send(news)
    except Exception as error:
        pipe.send({"failure": f"{type(error).__name__}: {error}"})


def isolated(threads, work, *arguments):
    """Merges the dicts that `work` yields until it ends. If that is badly, "failure" says how."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(sender, threads, work, arguments))
    child.start()
    sender.close()
    report = {}
    try:
        while True:
            report |= receiver.recv()
    except EOFError:
        child.join()
    if child.exitcode:
        report["failure"] = f"the process ended with code {child.exitcode}"
    if child.exitcode == -signal.SIGPROF:
        report["failure"] = f"no end after {MOST_CPU_SECONDS} s of CPU time"
    return report
