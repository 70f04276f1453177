#!/usr/bin/env python3
from waypost.cli import main

if __name__ == "__main__":
    main()
