src_include = include_directories('.')

subdir('format')
subdir('record')
