"""Watching a source, pass by pass, with no need of Prefect."""
