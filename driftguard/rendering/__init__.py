"""The report's HTML, charts and wording, from plain data."""
