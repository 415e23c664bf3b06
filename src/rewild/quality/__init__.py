"""Quality control: input checks, the audit, the review page and the preview."""
