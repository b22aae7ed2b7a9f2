import sys

from rg_local.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
