"""From the files and tables that users have to one long table of votes."""
