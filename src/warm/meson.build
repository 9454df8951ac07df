analysis_sources += files('bytecode.c', 'caches.c', 'cuda_use.c', 'cudnn_problems.c', 'headroom.c', 'plan.c',
  'planner.c', 'reader.c', 'scripting.c', 'usage.c')

early_sources = ['preload/milestones.c', 'preload/starter.c', 'preload/rehearsal/batch_norm.c',
  'preload/rehearsal/cublaslt.c', 'preload/rehearsal/cudnn.c', 'preload/rehearsal/cudnn_graph.c',
  'preload/rehearsal/libraries.c', 'preload/rehearsal/reading.c', 'preload/rehearsal/rehearsal.c',
  'preload/rehearsal/stage.c']

foreach name, sources : {'plan': ['preload/reads.c'], 'cuda': early_sources}
  shared_module('coldspot-' + name, sources, 'preload/telling.c',
    name_prefix: '',
    include_directories: [src_include, include_directories('../../shim')], # the latter for NVIDIA's numbers
    dependencies: [threads, libdl],
    c_args: ['-ftls-model=initial-exec', '-fno-sanitize=all'],
    link_args: ['-fno-sanitize=all', '-Wl,-z,now,-z,nodelete'],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: places['lib'])
endforeach
