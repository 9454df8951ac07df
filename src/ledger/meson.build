analysis_sources += files('by_activity.c', 'by_cause.c', 'copies.c', 'estimate.c', 'gpu.c', 'ledger.c', 'loops.c', 'open_book.c',
  'pieces.c', 'plain.c', 'pools.c', 'saving.c', 'split.c', 'steps.c', 'sweep.c')
