"""What people and other tools read: the HTML report, Evidently and Prometheus."""
