shim_sources += files('nested.c', 'outer.c', 'rehearsable.c')
