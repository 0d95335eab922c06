"""`python -m stridewise`."""

import sys

from stridewise._cli import main

sys.exit(main())
