analysis_sources += files('chrome.c', 'export.c', 'folded.c', 'sqlite.c')
