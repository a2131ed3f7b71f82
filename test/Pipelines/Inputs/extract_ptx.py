"""Prints the PTX of the one gpu.binary on standard input."""

import re
import sys

(escaped,) = re.findall(r'assembly = "([^"]*)"', sys.stdin.read())
print(re.sub(r"\\([0-9A-F]{2})", lambda match: chr(int(match[1], 16)), escaped).rstrip("\0"))
