"""Production rules over a working memory."""
