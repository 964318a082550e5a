"""Fitted crowds: only tables and arrays, so that what is loaded does all that was saved."""
