shim_sources += files('light.c', 'log_cublas.c', 'log_cudnn.c', 'loggers.c', 'nested.c', 'outer.c', 'rehearsable.c')
