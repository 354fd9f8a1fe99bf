"""The result viewer. Python decides what is true of the runs; the scripts in `page/` only draw it."""
