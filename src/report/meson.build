analysis_sources += files('cold.c', 'diff.c', 'fields.c', 'filter.c', 'link.c', 'merge.c', 'place.c', 'process.c',
  'report.c', 'saved.c', 'slowest.c', 'transfers.c')
