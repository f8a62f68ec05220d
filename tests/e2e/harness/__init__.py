"""What the end-to-end tests share: programs, projects, workers and gates."""
