# snakemake study --workflow-profile slurm --config threads=16 memory=250GiB
executor: slurm
jobs: 30
nolock: true
rerun-incomplete: true
keep-going: true
latency-wait: 60
# squeue needs no accounting database.
slurm-status-command: squeue
default-resources:
  mem_mb: 4000
  runtime: 30
set-resources:
  # A timing job has a node to itself, so several may run at once.
  measure: &timing_job
    machine: 1
    # With an `mpi` key, even a false one, the job runs without `srun --cpus-per-task`, which would
    # confine it to that many hardware threads of the node.
    mpi: 0
    slurm_extra: "'--exclusive'"
  jit_cost: *timing_job
