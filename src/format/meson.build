format_sources = files('summary.c')
