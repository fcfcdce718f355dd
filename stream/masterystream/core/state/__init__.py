"""What is kept of each student, in memory and in storage."""
