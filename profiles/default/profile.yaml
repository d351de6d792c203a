cores: all
# With these two, the command that a killed run was started with resumes it. Snakemake's lock would
# outlive the kill, so the workflow holds one of its own that ends with the process.
nolock: true
rerun-incomplete: true
