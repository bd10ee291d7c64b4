"""One monitoring pass from source to alert, callable without Prefect."""
