"""What an operations team watches: logs, metrics and the status page. None of it holds content."""
