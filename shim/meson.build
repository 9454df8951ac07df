foreach header : ['uthash.h', 'xxhash.h', 'libunwind.h']
  cc.has_header(header, required: true)
endforeach

shim_include = include_directories('.')
shim_sources = files(
  'api.c', 'call.c', 'device.c', 'intercept.c', 'library.c', 'loads.c', 'marks.c', 'meter.c', 'nested.c', 'nvtx.c', 'session.c',
  'ticker.c',
  'decode/copies.c', 'decode/cublaslt.c', 'decode/cudnn_backend.c', 'decode/cudnn_legacy.c', 'decode/fields.c',
  'decode/hashes.c', 'decode/kernels.c', 'decode/problem.c', 'decode/streams.c', 'decode/text.c',
  'route/entry_points.c', 'route/imports.c', 'route/loader.c', 'route/slot.c', 'route/x86_64.S')

# It needs libc alone at run time, and is bound at once so that no hook re-enters the loader.
shim = shared_library('coldspot', shim_sources, record_sources, format_sources,
  include_directories: [src_include, public_include],
  dependencies: [threads, libdl],
  c_args: ['-ftls-model=initial-exec', '-fno-plt'],
  override_options: ['b_lto=true'],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-static-libgcc', '-Wl,-z,now,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
  link_depends: 'exports.map',
  install: true)
