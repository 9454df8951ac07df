analysis_sources += files('saved.c', 'symbols.c')
