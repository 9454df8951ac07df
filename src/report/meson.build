analysis_sources += files('cold.c', 'diff.c', 'fields.c', 'merge.c', 'process.c', 'report.c', 'transfers.c')
