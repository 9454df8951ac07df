analysis_sources += files('actions.c', 'bids.c', 'book.c', 'cold_events.c', 'diff.c', 'diff_credit.c',
  'diff_findings.c', 'diff_ledgers.c', 'ending.c', 'filter.c', 'findings.c', 'gates.c', 'helpers.c', 'lanes.c',
  'late.c', 'merge.c', 'no_gpu_work.c', 'overview.c', 'pictures.c', 'place.c', 'process.c', 'reading.c', 'regions.c', 'report.c',
  'saved.c', 'sequence.c', 'slowest.c', 'stages.c', 'warm_notes.c')
