"""One rule for outputs: none replaces an input, or a file that stumpc did not write as its kind.

A writer calls `claim` for its own file. A command also calls it before its work, with its inputs.
"""

from stumpc.formats.outputs.rule import Kind, claim, identity

__all__ = ["Kind", "claim", "identity"]
