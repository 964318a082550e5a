"""What fits return: tables and DataTrees, which print, save and load without any model."""
