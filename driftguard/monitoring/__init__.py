"""Configuration, windows, the ledger, alert policy and delivery."""
