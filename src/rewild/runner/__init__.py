"""The job process: entry point, job table, logging and error handling."""
