import sys

from crossdiar.cli.main import main

sys.exit(main())
