"""What the Snakemake rules call: job parameters, resources and rerun detection."""
