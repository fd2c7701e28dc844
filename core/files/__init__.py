"""What Pole Lab reads and writes. Nothing here ever unpickles."""
