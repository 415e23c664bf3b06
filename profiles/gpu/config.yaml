# One workstation with one GPU. GPU jobs run one at a time, in parallel with the CPU jobs.
cores: all
resources:
  gpu: 1
set-threads: # a GPU job needs few cores; the rest are for the other sequences
  inpaint: 4
  segment: 4
  matte: 4
  background: 4
