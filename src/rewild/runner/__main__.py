"""A job's process: `python -m rewild.runner NAME SPEC --log=FILE --FILE_NAME=PATH ...`.

Interpreter start-up and teardown dominate a short job, so both are shortened.
"""

import atexit
import os
import signal
import sys
from importlib import import_module

from rewild.runner.process import disable_gc_during_imports, run_job
from rewild.runner.registry import JOB_MODULES

succeeded = False


@atexit.register  # before the stage's libraries do, so it is called after them
def _skip_interpreter_teardown() -> None:
    sys.stdout.flush()
    os._exit(0 if succeeded else 1)


# Ctrl-C ends the job at once, without a traceback. The next run removes its temporary files.
if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
name, *arguments = sys.argv[1:]
with disable_gc_during_imports():
    stage = import_module(JOB_MODULES[name])
succeeded = run_job(stage.run, *arguments)
