analysis_sources += files('map.c', 'memory.c', 'words.c')
