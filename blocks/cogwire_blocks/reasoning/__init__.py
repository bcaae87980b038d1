"""The reasoner, and the bridges between signals and Narsese."""
