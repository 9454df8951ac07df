test('arithmetic', executable('arithmetic', 'arithmetic.c', '../../shim/thread/meter.c', '../../shim/thread/ticker.c',
  writer_sources, include_directories: shim_include, dependencies: [analysis, dependency('cmocka')]))
test('samples', executable('samples', 'samples.c', dependencies: [analysis, dependency('cmocka')]))
