# Any other scheduler. It needs the extra `cluster`; see workflow_docs/cluster.md.
executor: cluster-generic
# This is PBS Pro's. The command is given a script, and must print the job's id.
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o .snakemake/log
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb:ngpus={resources.gpu}
  -l walltime=$(( {resources.runtime} * 60 ))
cluster-generic-cancel-cmd: qdel
jobs: 100
local-cores: 2
retries: 2 # each retry doubles the memory
latency-wait: 60
resources:
  gpu: 1 # per job, so that a sequence's stages share one GPU in sequence
set-resource-scopes:
  gpu: local
default-resources:
  gpu: 0
