test('arithmetic', executable('arithmetic', 'arithmetic.c', '../../shim/meter.c', '../../shim/ticker.c',
  writer_sources, include_directories: shim_include, dependencies: [analysis, dependency('cmocka')]))
