"""The process around the command line."""

import gc
import signal
import sys


def main() -> None:
    # A run builds many long-lived objects and almost no cycles, so frequent collection only costs time.
    gc.set_threshold(5_000_000, 50, 100)
    try:
        from rbacgen.cli.main import cli
        from rbacgen.support.signals import unwinding

        with unwinding():
            cli(prog_name="rbacgen")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception:
        # Python's own exit code for a crash is 1, which a script would take for an answer.
        import traceback

        traceback.print_exc()
        print("error: this is a bug in rbacgen", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
