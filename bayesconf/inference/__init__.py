"""Evidence and posteriors from a log density. Nothing here knows which observer it serves."""
