"""The faults of a camera over time, found frame by frame against its healthy past."""
