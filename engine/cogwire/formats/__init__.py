"""Readers and writers of data file formats. They return plain data and do not import the runtime."""
