# SLURM. It needs the extra `slurm`; see workflow_docs/cluster.md.
executor: slurm
jobs: 100
local-cores: 2
retries: 2 # each retry doubles the memory
latency-wait: 60
resources:
  gpu: 1 # per job, so that a sequence's stages share one GPU in sequence
set-resource-scopes:
  gpu: local
# default-resources:
#   slurm_account: my_lab
#   slurm_partition: short
