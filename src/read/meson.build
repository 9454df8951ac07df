analysis_sources += files('definitions.c', 'events.c', 'run.c', 'trace.c')
