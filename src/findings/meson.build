analysis_sources += files('allocation_churn.c', 'cold_start.c', 'findings.c', 'host_bound.c', 'launch_bound.c',
  'no_gpu_work.c', 'notes.c', 'pageable_transfers.c', 'per_thread_setup.c', 'ptx_jit.c', 'recompile.c',
  'repeated_setup.c', 'repeated_upload.c', 'round_trip.c', 'setup_sum.c', 'shape_churn.c', 'slow_query.c',
  'sync_stall.c', 'tally.c', 'tiny_transfers.c')
