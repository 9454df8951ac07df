shim_sources += files('light.c', 'nested.c', 'outer.c', 'rehearsable.c')
