analysis_sources += files('allocation_churn.c', 'claims.c', 'cold_start.c', 'communication.c', 'diagnosis.c',
  'host_bound.c', 'kinds.c', 'launch_bound.c', 'managed_migration.c', 'notes.c',
  'pageable_transfers.c', 'per_thread_setup.c', 'ptx_jit.c', 'recompile.c', 'repeated_setup.c', 'repeated_upload.c',
  'round_trip.c', 'setup_sum.c', 'shape_churn.c', 'slow_query.c', 'sync_stall.c', 'unexplained.c',
  'warm_start.c')
