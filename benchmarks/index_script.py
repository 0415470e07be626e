"""`rollout-lens index PATH`, followed by the peak memory of the command and of its largest worker."""

import resource
import sys

from rollout_core.cli.main import main

if __name__ == "__main__":
    status = main(["index", *sys.argv[1:]])
    print(*(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
    sys.exit(status)
