"""The Narsese shell: scripts, commands and output lines."""
