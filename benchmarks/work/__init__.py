"""What is timed: tables, jobs, and each library's way of doing a job."""
