"""Real cameras through the monitor at its defaults: false pages, faults and real events."""
