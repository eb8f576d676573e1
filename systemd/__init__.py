"""The service's files, and the code that puts them in place."""
