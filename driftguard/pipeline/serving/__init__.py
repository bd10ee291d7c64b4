"""Scheduled operation on one machine: the servers, the deployments and their runner."""
