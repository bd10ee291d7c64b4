"""Alembic migrations of the ledger. A released one never changes."""
