"""Taking pictures from live cameras, within deadlines and with their passwords kept secret."""
