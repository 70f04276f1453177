import sys

from waypost_client.replays.cli import main

sys.exit(main())
